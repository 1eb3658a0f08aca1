//! The server that the official conformance suite expects, with the names that it fixes. It is built on the same framework
//! as the built-in servers. `tests/conformance/run` starts it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use copydesk_context::{Elicitation, Message, Request, Role};
use futures::FutureExt;
use rmcp::ErrorData;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::{CallContext, form_request, sampling_request};
use super::serve::HttpListener;
use super::tool::{Tool, ToolOutput};
use super::{Prompt, PromptArguments, RenderPrompt, Resource, Server};

const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const WAV: &str = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAAB9AAACABAAZGF0YQIAAAAAAA==";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "serves until it is killed; tests/conformance/run starts it"]
async fn serve_the_conformance_suite() {
    let listener = HttpListener::open(([127, 0, 0, 1], 0).into(), None).await.unwrap();
    std::fs::write(
        std::env::var("CONFORMANCE_URL_FILE").expect("set by tests/conformance/run"),
        listener.url().unwrap(),
    )
    .unwrap();
    let tools = [content_tools(), notifying_tools(), input_tools(), schema_tools()].concat();
    listener.serve(Server::new("fixture", tools).with_resources(resources()).with_prompts(prompts())).await.unwrap();
}

#[derive(Deserialize, JsonSchema)]
struct Args {
    prompt: Option<String>,
    message: Option<String>,
}

fn tool<Work, Out>(name: &'static str, body: impl Fn(CallContext, String) -> Work + Send + Sync + 'static) -> Tool
where
    Work: Future<Output = Result<Out>> + Send + 'static,
    Out: Into<ToolOutput>,
{
    let body = move |(), call, Args { prompt, message }| body(call, prompt.or(message).unwrap_or("Hello".into()));
    Tool::new(name, "A conformance fixture.", &(), body)
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn image() -> Value {
    json!({"type": "image", "data": PNG, "mimeType": "image/png"})
}

fn embedded(uri: &str) -> Value {
    json!({"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded content."}})
}

fn content_tools() -> Vec<Tool> {
    let returning = |(name, content): (&'static str, Vec<Value>)| {
        tool(name, move |_, _| {
            let mut output = ToolOutput::from(String::new());
            output.content.clone_from(&content);
            async { Ok(output) }
        })
    };
    let contents = [
        ("test_simple_text", vec![text("This is a simple text response for testing.")]),
        ("test_image_content", vec![image()]),
        ("test_audio_content", vec![json!({"type": "audio", "data": WAV, "mimeType": "audio/wav"})]),
        ("test_embedded_resource", vec![embedded("test://embedded-resource")]),
        ("test_multiple_content_types", vec![text("Three kinds:"), image(), embedded("test://mixed")]),
    ];
    contents.map(returning).into()
}

fn notifying_tools() -> Vec<Tool> {
    async fn notify(call: CallContext, _: String) -> Result<String> {
        for done in [0, 50, 100] {
            call.log(format!("{done}% done"));
            call.progress(done, 100, "working");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok("Done.".into())
    }
    async fn fail(_: CallContext, _: String) -> Result<String> {
        bail!("This tool intentionally returns an error for testing")
    }
    let names = ["test_tool_with_logging", "test_logging_tool", "test_tool_with_progress", "test_reconnection"];
    names.map(|name| tool(name, notify)).into_iter().chain([tool("test_error_handling", fail)]).collect()
}

fn request(prompt: &str) -> Request {
    Request { messages: vec![Message::new(Role::User, prompt)], max_output: Some(100), ..Request::default() }
}

fn form(properties: Value) -> Elicitation {
    Elicitation { message: "Please answer.".into(), schema: json!({"type": "object", "properties": properties}) }
}

fn name_form() -> Elicitation {
    form(json!({"name": {"type": "string"}}))
}

async fn sample(call: CallContext, prompt: String) -> Result<String> {
    if !call.can_sample {
        return Err(
            ErrorData::missing_required_client_capability(serde_json::from_value(json!({"sampling": {}}))?).into()
        );
    }
    Ok(format!("LLM response: {}", call.sample(&[request(&prompt)]).await.remove(0).map_err(anyhow::Error::msg)?))
}

fn input_tools() -> Vec<Tool> {
    let eliciting = |name, forms: Vec<Elicitation>| {
        tool(name, move |call, message| {
            let forms = forms.clone();
            async move {
                let mut answers = Vec::new();
                for form in forms {
                    answers.push(call.elicit(&Elicitation { message: message.clone(), ..form }).await?);
                }
                Ok(format!("state-ok: {}", json!(answers)))
            }
        })
    };
    // The suite fixes these keys, and asks for roots, which no server of ours needs.
    let asking = |name, questions: &[(&str, &Value)]| {
        let questions: Vec<_> = questions.iter().map(|(key, request)| (key.to_string(), (*request).clone())).collect();
        tool(name, move |call, _| {
            let questions = questions.clone();
            async move { Ok(format!("{:?}", call.ask(questions).await)) }
        })
    };
    let name = form_request(&name_form());
    let greeting = sampling_request(&request("Greet me."));
    let roots = json!({"method": "roots/list", "params": {}});
    let titled = json!([{"const": "value1", "title": "First"}, {"const": "value2", "title": "Second"}]);
    let choices = json!({
        "untitledSingle": {"type": "string", "enum": ["option1", "option2"]},
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": {"type": "string", "enum": ["option1", "option2"]}},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    let defaults = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    vec![
        tool("test_sampling", sample),
        tool("test_missing_capability", sample),
        tool("test_input_required_result_sampling", sample),
        tool("test_input_required_result_capabilities", sample),
        eliciting("test_elicitation", vec![form(json!({"username": {"type": "string"}, "email": {"type": "string"}}))]),
        eliciting("test_elicitation_sep1034_defaults", vec![form(defaults)]),
        eliciting("test_elicitation_sep1330_enums", vec![form(choices)]),
        eliciting("test_streaming_elicitation", vec![name_form()]),
        eliciting("test_input_required_result_request_state", vec![name_form()]),
        eliciting("test_input_required_result_tampered_state", vec![name_form()]),
        eliciting("test_input_required_result_multi_round", vec![name_form(), name_form()]),
        asking("test_input_required_result_elicitation", &[("user_name", &name)]),
        asking("test_input_required_result_list_roots", &[("client_roots", &roots)]),
        asking(
            "test_input_required_result_multiple_inputs",
            &[("user_name", &name), ("greeting", &greeting), ("client_roots", &roots)],
        ),
    ]
}

/// Our own schemas are flat, so these two are written out.
fn schema_tools() -> Vec<Tool> {
    let with_schema = |name, schema| {
        let mut tool = tool(name, async |_, words| Ok(words));
        tool.definition["inputSchema"] = schema;
        tool
    };
    let rich = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"city": {"type": "string"}}}},
        "properties": {"address": {"$ref": "#/$defs/address"}, "phone": {"type": "string"}, "email": {"type": "string"}},
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"required": ["address"]}, "then": {"required": ["phone"]}, "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    let mirrored = json!({"type": "object", "properties": {"message": {"type": "string", "x-mcp-header": "Message"}}});
    vec![with_schema("json_schema_2020_12_tool", rich), with_schema("test_custom_header", mirrored)]
}

fn resources() -> Vec<Resource> {
    let plain = |uri| Resource::text(uri, "A text.", "text/plain", |part| Ok(format!("Data for ID: {part}")));
    let read = Arc::new(|_: &str, _: &str| Ok(json!({"blob": PNG})));
    let binary =
        Resource { uri: "test://static-binary".into(), description: "An image.", mime_type: "image/png", read };
    vec![plain("test://static-text"), plain("test://watched-resource"), plain("test://template/{id}/data"), binary]
}

fn prompts() -> Vec<Prompt> {
    let prompt = |name: &str, arguments: &[&str], write: Arc<RenderPrompt>| Prompt {
        name: name.into(),
        description: "A fixture.".into(),
        arguments: arguments.iter().map(|name| (*name).into()).collect(),
        write,
    };
    let embedding =
        |_, given: PromptArguments| async move { Ok(vec![embedded(&given["resourceUri"]), text("Read it.")]) }.boxed();
    let picturing = |_, _| async { Ok(vec![image(), text("Look at it.")]) }.boxed();
    let asking = |call: CallContext, _| {
        async move { Ok(vec![text(&json!(call.elicit(&name_form()).await?).to_string())]) }.boxed()
    };
    vec![
        Prompt::new("test_simple_prompt", "A fixture.", &[], |_| Ok("This is a simple prompt for testing.".into())),
        Prompt::new("test_prompt_with_arguments", "A fixture.", &["arg1", "arg2"], |given| {
            Ok(format!("Prompt with arguments: arg1='{}', arg2='{}'", given["arg1"], given["arg2"]))
        }),
        prompt("test_prompt_with_embedded_resource", &["resourceUri"][..], Arc::new(embedding)),
        prompt("test_prompt_with_image", &[], Arc::new(picturing)),
        prompt("test_input_required_result_prompt", &[], Arc::new(asking)),
    ]
}
