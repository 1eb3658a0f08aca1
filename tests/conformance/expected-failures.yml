# Scenarios that are known to fail, each with its reason in a comment. OAuth scenarios are not run at all.
server: []
client: []
