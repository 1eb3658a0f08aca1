# Scenarios that are known to fail, each with its reason in a comment.
server: []
client: []
