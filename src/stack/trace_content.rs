//! The variables that keep conversations out of an agent's traces. AWS's tracing package puts them
//! in unless it is told otherwise, and no one of these is enough.

use std::collections::BTreeMap;

const CAPTURE: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
/// Lists, which are added to the user's own.
const LISTS: [(&str, &str); 2] = [
    // Strands' own spans: none of their content is exempt from redaction.
    (
        "OTEL_SEMCONV_STABILITY_OPT_IN",
        "gen_ai_unredacted_attributes=",
    ),
    // Where OpenTelemetry's conventions, Strands, OpenInference and OpenLLMetry put content.
    (
        "AWS_REDACT_SPAN_ATTRIBUTES",
        "gen_ai.*messages,gen_ai.system_instructions,gen_ai.tool.call.*,system_prompt,tool.result,\
         input.value,output.value,llm.*messages*,gen_ai.prompt*,gen_ai.completion*,traceloop.entity.*put",
    ),
];

pub(super) fn turn_off(environment: &mut BTreeMap<String, String>) {
    environment.entry(CAPTURE.into()).or_insert("false".into());
    for (name, items) in LISTS {
        environment
            .entry(name.into())
            .and_modify(|own| *own = format!("{own},{items}"))
            .or_insert(items.into());
    }
}
