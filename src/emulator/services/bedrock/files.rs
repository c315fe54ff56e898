//! What Bedrock refuses of the images and documents in a request.

use std::collections::HashSet;

use serde_json::Value;

use super::conversation::require;
use crate::emulator::Fields;

const MAX_DOCUMENTS: usize = 5;
const MAX_IMAGES: usize = 20;
const MAX_DOCUMENT_BYTES: usize = 4_500_000;
const MAX_IMAGE_BYTES: usize = 3_750_000;

pub fn check(messages: &[Value]) -> Result<(), String> {
    let (mut names, mut images) = (HashSet::new(), 0);
    for message in messages {
        let blocks = message.list("content");
        let has_text = blocks.iter().any(|block| block.has("text"));
        for block in blocks {
            require(
                message["role"] == "user" || !(block.has("image") || block.has("document")),
                || "Only a user's message can hold images and documents.".into(),
            )?;
            if let Some(image) = block.get("image") {
                check_image(image)?;
                images += 1;
            }
            if let Some(document) = block.get("document") {
                check_document(document)?;
                require(has_text, || {
                    "A text block must be included when using documents.".into()
                })?;
                require(names.insert(document.text("name")), || {
                    "Messages can't contain duplicate document names. Rename the document and retry your request.".into()
                })?;
            }
        }
    }
    require(names.len() <= MAX_DOCUMENTS, || {
        format!("You can't include more than {MAX_DOCUMENTS} documents in a request.")
    })?;
    require(images <= MAX_IMAGES, || {
        format!("too many images and documents: {images} + 0 > {MAX_IMAGES}")
    })
}

fn bytes_of(file: &Value) -> Result<Vec<u8>, String> {
    file["source"].blob("bytes").map_err(|error| error.message)
}

pub fn check_image(image: &Value) -> Result<(), String> {
    if !image["source"].has("bytes") {
        return Ok(());
    }
    let bytes = bytes_of(image)?;
    let signature: &[u8] = match image.text("format") {
        "png" => b"\x89PNG",
        "jpeg" => b"\xff\xd8\xff",
        "gif" => b"GIF8",
        _ => b"RIFF",
    };
    require(bytes.starts_with(signature), || {
        "The model returned the following errors: Could not process image".into()
    })?;
    require(bytes.len() <= MAX_IMAGE_BYTES, || {
        "The image exceeds 3.75 MB maximum.".into()
    })
}

fn check_document(document: &Value) -> Result<(), String> {
    let name = document.text("name");
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || " -()[]".contains(it);
    require(name.chars().all(is_allowed) && !name.contains("  "), || {
        "The document file name can only contain alphanumeric characters, whitespace characters, hyphens, parentheses, and square brackets. The name can't contain more than one consecutive whitespace character.".into()
    })?;
    require(
        !document["source"].has("bytes") || bytes_of(document)?.len() <= MAX_DOCUMENT_BYTES,
        || {
            "The maximum document size is 4.5 MB. Reduce the size of your document and retry your request.".into()
        },
    )
}
