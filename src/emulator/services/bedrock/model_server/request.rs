//! From a Converse request to one for Chat Completions.

use itertools::Itertools;
use serde_json::{Value, json};

use super::ModelServer;
use crate::emulator::Fields;
use crate::emulator::services::bedrock::conversation::text_of;

/// The error is the message of a `ValidationException`.
pub fn translate(converse: &Value, server: &ModelServer) -> Result<Value, String> {
    let system = converse
        .list("system")
        .iter()
        .filter_map(text_of)
        .join("\n");
    let mut messages = Vec::new();
    messages.extend((!system.is_empty()).then(|| json!({"role": "system", "content": system})));
    for message in converse.list("messages") {
        let blocks = message.list("content");
        if message["role"] == "assistant" {
            messages.push(assistant_message(blocks));
        } else {
            messages.extend(user_messages(blocks)?);
        }
    }
    let mut request = json!({
        "model": server.name,
        "messages": messages,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    // OpenAI's own newer models take only the new name, and many other servers only the old one.
    let limit = if server.url.starts_with("https://api.openai.com") {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let settings = [
        ("maxTokens", limit),
        ("temperature", "temperature"),
        ("topP", "top_p"),
        ("stopSequences", "stop"),
    ];
    for (ours, theirs) in settings {
        if let Some(value) = converse["inferenceConfig"].get(ours) {
            request[theirs] = value.clone();
        }
    }
    add_tools(&mut request, &converse["toolConfig"]);
    Ok(request)
}

fn add_tools(request: &mut Value, config: &Value) {
    let specs = config
        .list("tools")
        .iter()
        .filter_map(|it| it.get("toolSpec"));
    let tools = specs.map(|spec| {
        let named = spec.pick(&["name", "description"]);
        let function = named.merged(json!({"parameters": spec["inputSchema"]["json"]}));
        json!({"type": "function", "function": function})
    });
    let tools = tools.collect_vec();
    if !tools.is_empty() {
        request["tools"] = tools.into();
    }
    let choice = &config["toolChoice"];
    if let Some(name) = choice["tool"]["name"].as_str() {
        request["tool_choice"] = json!({"type": "function", "function": {"name": name}});
    } else if choice.has("any") {
        request["tool_choice"] = "required".into();
    }
}

fn assistant_message(blocks: &[Value]) -> Value {
    let text = blocks.iter().filter_map(text_of).join("\n");
    let mut message = json!({"role": "assistant", "content": text});
    let calls = blocks
        .iter()
        .filter_map(|it| it.get("toolUse"))
        .map(|call| {
            let function = json!({"name": call["name"], "arguments": call["input"].to_string()});
            json!({"id": call["toolUseId"], "type": "function", "function": function})
        });
    let calls = calls.collect_vec();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

/// A message for each tool's result, then one for the rest. A result there holds only text, so its
/// files go with the rest.
fn user_messages(blocks: &[Value]) -> Result<Vec<Value>, String> {
    let (mut messages, mut parts) = (Vec::new(), Vec::new());
    for block in blocks {
        let Some(result) = block.get("toolResult") else {
            parts.extend(part_of(block)?);
            continue;
        };
        let mut texts = Vec::new();
        texts.extend((result["status"] == "error").then(|| "The tool failed.".to_owned()));
        for item in result.list("content") {
            match (text_of(item), item.get("json")) {
                (Some(text), _) => texts.push(text.to_owned()),
                (_, Some(json)) => texts.push(json.to_string()),
                _ => parts.extend(part_of(item)?),
            }
        }
        let content = texts.join("\n");
        messages
            .push(json!({"role": "tool", "tool_call_id": result["toolUseId"], "content": content}));
    }
    if parts.is_empty() {
        return Ok(messages);
    }
    // Servers for models that read only text may refuse a list.
    let content: Value = if parts.iter().all(|part| part.has("text")) {
        parts.iter().map(|part| part.text("text")).join("\n").into()
    } else {
        parts.into()
    };
    messages.push(json!({"role": "user", "content": content}));
    Ok(messages)
}

fn part_of(block: &Value) -> Result<Option<Value>, String> {
    let text = |text: &str| json!({"type": "text", "text": text});
    let (image, document) = (&block["image"], &block["document"]);
    if block.has("cachePoint") {
        return Ok(None);
    }
    if let Some(words) = text_of(block) {
        return Ok(Some(text(words)));
    }
    if let Some(data) = image["source"]["bytes"].as_str() {
        let url = format!("data:image/{};base64,{data}", image.text("format"));
        return Ok(Some(
            json!({"type": "image_url", "image_url": {"url": url}}),
        ));
    }
    let name = document.text("name");
    match (
        document.text("format"),
        document["source"]["bytes"].as_str(),
    ) {
        ("txt" | "csv" | "md" | "html", Some(_)) => {
            let bytes = document["source"].blob("bytes").map_err(|it| it.message)?;
            let words = String::from_utf8_lossy(&bytes);
            Ok(Some(text(&format!(
                "<document name=\"{name}\">\n{words}\n</document>"
            ))))
        }
        ("pdf", Some(data)) => {
            let data = format!("data:application/pdf;base64,{data}");
            let file = json!({"filename": format!("{name}.pdf"), "file_data": data});
            Ok(Some(json!({"type": "file", "file": file})))
        }
        _ => Err("`local.model` can be sent only text, images, PDFs and text documents.".into()),
    }
}
