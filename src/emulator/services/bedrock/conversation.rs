//! Reads a Converse request, and refuses what Bedrock refuses beyond its API model.

use std::collections::HashSet;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::files;

/// These choose their tools themselves.
const NEVER_FORCED: [&str; 3] = ["claude-sonnet-5-5", "claude-opus-5-5", "claude-fable-5-"];
/// The longest answers of the models that allow less than agents usually ask for.
const SHORT_ANSWERS: [(&str, u64); 3] = [
    ("nova-micro-v1", 10_000),
    ("nova-lite-v1", 10_000),
    ("nova-pro-v1", 10_000),
];

pub struct OfferedTool<'a> {
    pub name: &'a str,
    pub schema: &'a Value,
}

/// The part of a conversation that a script decides on: the user's latest words and what followed.
pub struct Turn<'a> {
    pub system: String,
    pub user: String,
    /// The `toolResult` blocks since the user spoke, one for each call that the model made.
    pub results: Vec<&'a Value>,
    pub tools: Vec<OfferedTool<'a>>,
    /// The tool that the request obliges the model to call.
    pub forced: Option<&'a str>,
}

/// Neighbouring messages of one role, which the model sees as one.
struct Speech<'a> {
    index: usize,
    role: &'a str,
    blocks: Vec<&'a Value>,
}

impl<'a> Speech<'a> {
    fn each(&self, kind: &'static str) -> impl Iterator<Item = &'a Value> {
        self.blocks.iter().filter_map(move |block| block.get(kind))
    }

    fn ids(&self, kind: &'static str) -> Vec<&'a str> {
        self.each(kind)
            .filter_map(|block| block["toolUseId"].as_str())
            .collect()
    }
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn texts<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> String {
    blocks.into_iter().filter_map(text_of).join("\n")
}

pub(super) fn text_of(block: &Value) -> Option<&str> {
    let guarded = block["guardContent"]["text"]["text"].as_str();
    block["text"].as_str().or(guarded)
}

pub(super) fn require(holds: bool, message: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message()) }
}

/// The error is the message of a `ValidationException`.
pub fn read<'a>(model: &str, request: &'a Value) -> Result<Turn<'a>, String> {
    let tools = read_tools(model, &request["toolConfig"])?;
    let speeches = read_messages(items(&request["messages"]))?;
    check_settings(model, request, &speeches)?;
    check_tool_pairs(&speeches)?;

    let system = texts(items(&request["system"]));
    let choice = &request["toolConfig"]["toolChoice"];
    let is_forcing = choice.get("any").or(choice.get("tool")).is_some();
    require(
        !(is_forcing && NEVER_FORCED.iter().any(|name| model.contains(name))),
        || {
            "The model returned the following errors: tool_choice: type \"tool\" and \"any\" are not supported for this model.".into()
        },
    )?;
    let only = tools.first().filter(|tool| {
        let is_told = system.contains(&format!("Answer only by calling {}", tool.name));
        tools.len() == 1 && (is_forcing || is_told)
    });
    let forced = choice["tool"]["name"]
        .as_str()
        .or(only.map(|tool| tool.name));
    if let Some(name) = forced {
        require(tools.iter().any(|tool| tool.name == name), || {
            format!("The toolChoice {name} is not in the toolConfig.")
        })?;
    }
    let spoke = speeches
        .iter()
        .rposition(|speech| {
            speech.role == "user" && speech.blocks.iter().any(|it| text_of(it).is_some())
        })
        .unwrap_or(0);
    Ok(Turn {
        system,
        user: texts(speeches[spoke].blocks.iter().copied()),
        results: speeches[spoke + 1..]
            .iter()
            .flat_map(|speech| speech.each("toolResult"))
            .collect(),
        tools,
        forced,
    })
}

/// What Converse refuses and the model itself would take.
pub fn check_for_converse(request: &Value) -> Result<(), String> {
    let messages = items(&request["messages"]);
    let mut blocks = messages.iter().flat_map(|it| items(&it["content"]));
    let uses_tools = blocks.any(|it| it.get("toolUse").or(it.get("toolResult")).is_some());
    require(!uses_tools || request.get("toolConfig").is_some(), || {
        "The toolConfig field must be defined when using toolUse and toolResult content blocks."
            .into()
    })?;
    files::check(messages)
}

fn read_tools<'a>(model: &str, config: &'a Value) -> Result<Vec<OfferedTool<'a>>, String> {
    let mut tools: Vec<OfferedTool> = Vec::new();
    for (index, tool) in items(&config["tools"]).iter().enumerate() {
        let Some(spec) = tool.get("toolSpec") else {
            continue;
        };
        let (name, schema) = (
            spec["name"].as_str().unwrap_or_default(),
            &spec["inputSchema"]["json"],
        );
        require(schema["type"] == "object", || {
            format!(
                "The value at toolConfig.tools.{index}.toolSpec.inputSchema.json.type must be one of the following: object."
            )
        })?;
        require(tools.iter().all(|tool| tool.name != name), || {
            format!("The tool {name} is already defined at toolConfig.tools.{index}.")
        })?;
        if model.contains("claude") {
            check_schema_for_claude(index, schema)?;
        }
        tools.push(OfferedTool { name, schema });
    }
    Ok(tools)
}

fn check_schema_for_claude(index: usize, schema: &Value) -> Result<(), String> {
    let refusal = |rest: &str| {
        format!("The model returned the following errors: tools.{index}.custom.input_schema{rest}")
    };
    let is_plain = |key: &String| {
        let is_allowed = |it: char| it.is_ascii_alphanumeric() || "_.-".contains(it);
        (1..=64).contains(&key.len()) && key.chars().all(is_allowed)
    };
    let properties = schema["properties"].as_object();
    require(
        properties.is_none_or(|all| all.keys().all(is_plain)),
        || refusal(".properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'"),
    )?;
    let choices = ["oneOf", "allOf", "anyOf"];
    require(choices.iter().all(|key| schema.get(key).is_none()), || {
        refusal(": input_schema does not support oneOf, allOf, or anyOf at the top level")
    })
}

fn read_messages(messages: &[Value]) -> Result<Vec<Speech<'_>>, String> {
    let mut speeches: Vec<Speech> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let role = message["role"].as_str().unwrap_or_default();
        let blocks = items(&message["content"]);
        require(!blocks.is_empty(), || {
            format!(
                "The content field in the Message object at messages.{index} is empty. Add a ContentBlock object to the content field and try again."
            )
        })?;
        for (position, block) in blocks.iter().enumerate() {
            check_block(block, role, &format!("messages.{index}.content.{position}"))?;
        }
        match speeches.last_mut() {
            Some(last) if last.role == role => last.blocks.extend(blocks),
            _ => speeches.push(Speech {
                index,
                role,
                blocks: blocks.iter().collect(),
            }),
        }
    }
    require(
        speeches.first().is_some_and(|first| first.role == "user"),
        || {
            "A conversation must start with a user message. Try again with a conversation that starts with a user message.".into()
        },
    )?;
    Ok(speeches)
}

fn check_block(block: &Value, role: &str, path: &str) -> Result<(), String> {
    require(
        block.as_object().is_some_and(|keys| keys.len() == 1),
        || format!("ContentBlock object at {path} must set exactly one key."),
    )?;
    let blank = block["text"]
        .as_str()
        .is_some_and(|text| text.trim().is_empty());
    require(!blank, || {
        format!(
            "The text field in the ContentBlock object at {path} is blank. Add text to the text field, and try again."
        )
    })?;
    for (kind, speaker) in [("toolUse", "assistant"), ("toolResult", "user")] {
        require(role == speaker || block.get(kind).is_none(), || {
            format!("A {kind} block at {path} can only be in a message of the role {speaker}.")
        })?;
    }
    let not_an_object = |field: &str| {
        format!(
            "The format of the value at {path}.{field} is invalid. Provide a json object for the field and try again."
        )
    };
    require(
        block
            .get("toolUse")
            .is_none_or(|call| call["input"].is_object()),
        || not_an_object("toolUse.input"),
    )?;
    let result = &block["toolResult"];
    let content = items(&result["content"]);
    require(
        content
            .iter()
            .filter_map(|part| part.get("json"))
            .all(Value::is_object),
        || not_an_object("toolResult.content.0.json"),
    )?;
    require(result["status"] != "error" || !content.is_empty(), || {
        format!(
            "The content field at {path}.toolResult cannot be empty when status value is error."
        )
    })
}

fn check_settings(model: &str, request: &Value, speeches: &[Speech]) -> Result<(), String> {
    static NO_PREFILL: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"claude-\w+-(4-[6-9]|[5-9])\b").ok());
    let inference = &request["inferenceConfig"];
    let recent_claude = NO_PREFILL
        .as_ref()
        .is_some_and(|pattern| pattern.is_match(model));
    let both = inference.get("temperature").is_some() && inference.get("topP").is_some();
    require(!(recent_claude && both), || {
        "The model returned the following errors: `temperature` and `top_p` cannot both be specified for this model. Please use only one.".into()
    })?;
    let asked = inference["maxTokens"].as_u64().unwrap_or(0);
    for (name, limit) in SHORT_ANSWERS {
        require(!model.contains(name) || asked <= limit, || {
            format!(
                "The maximum tokens you requested exceeds the model limit of {limit}. Try again with a maximum tokens value that is lower than {limit}."
            )
        })?;
    }
    let is_plain = |id: &&str| !id.contains([':', '.']);
    let odd_call = speeches
        .iter()
        .find(|speech| model.contains("claude") && !speech.ids("toolUse").iter().all(is_plain));
    if let Some(Speech { index, .. }) = odd_call {
        return Err(format!(
            "The model returned the following errors: messages.{index}.content.0.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"
        ));
    }
    let prefilled = speeches.last().is_some_and(|last| last.role == "assistant");
    require(!(recent_claude && prefilled), || {
        "The model returned the following errors: This model does not support assistant message prefill. The conversation must end with a user message.".into()
    })
}

/// Every call has exactly one result, in the next message.
fn check_tool_pairs(speeches: &[Speech]) -> Result<(), String> {
    let mut seen = HashSet::new();
    let mut open: Vec<&str> = Vec::new();
    for speech in speeches {
        let (index, calls, results) = (
            speech.index,
            speech.ids("toolUse"),
            speech.ids("toolResult"),
        );
        require(results.len() <= open.len(), || {
            format!(
                "The number of toolResult blocks at messages.{index}.content exceeds the number of toolUse blocks of previous turn."
            )
        })?;
        open.retain(|id| !results.contains(id));
        require(open.is_empty(), || {
            format!(
                "Expected toolResult blocks at messages.{index}.content for the following Ids: {}",
                open.join(", ")
            )
        })?;
        let leading = speech
            .blocks
            .iter()
            .take_while(|block| text_of(block).is_none())
            .filter(|block| block.get("toolResult").is_some());
        require(leading.count() == results.len(), || {
            format!(
                "The model returned the following errors: messages.{index}: `tool_use` ids were found without `tool_result` blocks immediately after. Text must follow the results."
            )
        })?;
        require(calls.iter().all(|id| seen.insert(*id)), || {
            format!(
                "The model returned the following errors: messages.{index}: `tool_use` ids must be unique"
            )
        })?;
        open = calls;
    }
    Ok(())
}
