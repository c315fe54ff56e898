//! An AgentCore memory and its long-term strategies.

use aws_sdk_bedrockagentcorecontrol::operation::update_memory::builders::UpdateMemoryFluentBuilder;
use aws_sdk_bedrockagentcorecontrol::types::{
    self, DeleteMemoryStrategyInput, MemoryStrategy, MemoryStrategyInput, MemoryStrategyStatus,
    MemoryStrategyType, ModifyMemoryStrategies, ModifyMemoryStrategyInput,
    SemanticMemoryStrategyInput, UserPreferenceMemoryStrategyInput,
};

use super::common::{self, SERVICE};
use crate::aws::kinds::prelude::*;

const WAIT: Wait = Wait::minutes(15, "memory");
const BUSY: &[Symptom] = &[
    ("Validation", "transitional state"),
    ("Validation", "being modified"),
];
/// The model allows more than the service does.
const LARGEST_PAGE: i32 = 50;

/// Outputs: `id`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub name: String,
    pub event_expiry_days: i32,
    /// Each strategy's namespace template. AWS allows one strategy of a type.
    pub strategies: BTreeMap<Strategy, String>,
    pub tags: Tags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    Semantic,
    UserPreference,
}

#[async_trait(?Send)]
impl Kind for Memory {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        data: Some("everything that the agent remembers"),
        data_in: Some(("strategies", "the long-term facts and preferences")),
        usual_wait: Some(Duration::from_secs(180)),
        ..Rules::named("memory")
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.find(cx, known).await? else {
            return Ok(None);
        };
        let Some(ownership) = common::ownership(cx, &now.arn, &self.tags).await? else {
            return Ok(None);
        };
        let ownership = ownership.or_recorded(known, &now.id);
        let strategies = Strategy::ALL
            .into_iter()
            .filter_map(|kind| Some((kind, namespace(self.strategy(&now, kind)?))));
        Ok(Some(ownership.live(
            health(&now),
            memory_outputs(&now),
            |tags| Self {
                name: now.name.clone(),
                event_expiry_days: now.event_expiry_duration,
                strategies: strategies.collect(),
                tags,
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .agentcore()
            .create_memory()
            .name(&self.name)
            .client_token(new_token());
        let mut request = request
            .event_expiry_duration(self.event_expiry_days)
            .set_tags(map(&self.tags));
        for (kind, namespace) in &self.strategies {
            request = request.memory_strategies(kind.input(namespace)?);
        }
        create!(self, cx, request)
            .await?
            .outputs(|reply| Ok(memory_outputs(&present(reply.memory, "memory")?)))
    }

    /// An update is a delta, and a memory takes one at a time.
    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let id = output(&live.outputs, "id")?;
        if self.event_expiry_days != live.spec.event_expiry_days {
            change(cx, id, |request| {
                request.event_expiry_duration(self.event_expiry_days)
            })
            .await?;
        }
        WAIT.settled(|| look(cx, id)).await?;
        let now = present(get(cx, id).await?, "memory")?;
        for kind in Strategy::ALL {
            let existing = self.strategy(&now, kind).or(live.spec.strategy(&now, kind));
            for delta in kind.deltas(existing, self.strategies.get(&kind))? {
                change(cx, id, |request| request.memory_strategies(delta)).await?;
            }
        }
        common::retag(cx, &live.outputs, &live.spec.tags, &self.tags).await?;
        Ok(live.outputs.clone())
    }

    async fn wait_ready(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?;
        WAIT.ready(|| look(cx, id)).await
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?;
        let request = cx
            .agentcore()
            .delete_memory()
            .memory_id(id)
            .client_token(new_token());
        WAIT.delete(|| look(cx, id), send!(request, BUSY)).await
    }
}

impl Memory {
    async fn find(&self, cx: &Aws, known: &Outputs) -> Result<Option<types::Memory>> {
        if let Some(id) = known.get("id")
            && let Some(memory) = get(cx, id).await?
        {
            return Ok(Some(memory));
        }
        // The list has no names, but an id is the name, a hyphen and a suffix.
        let memories = list!(
            cx.agentcore().list_memories().max_results(LARGEST_PAGE),
            memories
        )
        .await?;
        let named = memories
            .iter()
            .filter(|memory| text(memory.id()).split('-').next() == Some(&self.name));
        let Some(memory) = named.min_by_key(|memory| text(memory.status()) == "DELETING") else {
            return Ok(None);
        };
        get(cx, &text(memory.id())).await
    }

    /// A strategy that the team added is theirs, unless this spec wants one of its type.
    fn strategy<'a>(
        &self,
        memory: &'a types::Memory,
        kind: Strategy,
    ) -> Option<&'a MemoryStrategy> {
        let (r#type, name) = kind.type_and_name();
        let managed = |strategy: &&MemoryStrategy| {
            strategy.name == name || self.strategies.contains_key(&kind)
        };
        memory
            .strategies()
            .iter()
            .filter(|strategy| strategy.r#type == r#type)
            .find(managed)
    }
}

impl Strategy {
    const ALL: [Self; 2] = [Self::Semantic, Self::UserPreference];

    fn type_and_name(self) -> (MemoryStrategyType, &'static str) {
        match self {
            Self::Semantic => (MemoryStrategyType::Semantic, "corelift_facts"),
            Self::UserPreference => (MemoryStrategyType::UserPreference, "corelift_preferences"),
        }
    }

    fn input(self, namespace: &str) -> Result<MemoryStrategyInput> {
        let (_, name) = self.type_and_name();
        Ok(match self {
            Self::Semantic => MemoryStrategyInput::SemanticMemoryStrategy(
                SemanticMemoryStrategyInput::builder()
                    .name(name)
                    .namespace_templates(namespace)
                    .build()?,
            ),
            Self::UserPreference => MemoryStrategyInput::UserPreferenceMemoryStrategy(
                UserPreferenceMemoryStrategyInput::builder()
                    .name(name)
                    .namespace_templates(namespace)
                    .build()?,
            ),
        })
    }

    /// The changes that take a strategy from what it is to the `wanted` namespace, or away.
    fn deltas(
        self,
        existing: Option<&MemoryStrategy>,
        wanted: Option<&String>,
    ) -> Result<Vec<ModifyMemoryStrategies>> {
        let mut deltas = Vec::new();
        if let Some(existing) = existing {
            match wanted.filter(|_| existing.status != Some(MemoryStrategyStatus::Failed)) {
                Some(wanted) if *wanted == namespace(existing) => return Ok(deltas),
                Some(wanted) => {
                    let edit = ModifyMemoryStrategyInput::builder()
                        .memory_strategy_id(&existing.strategy_id);
                    let edit = edit.namespace_templates(wanted).build()?;
                    return Ok(vec![
                        ModifyMemoryStrategies::builder()
                            .modify_memory_strategies(edit)
                            .build(),
                    ]);
                }
                None => {
                    let removal = DeleteMemoryStrategyInput::builder()
                        .memory_strategy_id(&existing.strategy_id)
                        .build()?;
                    deltas.push(
                        ModifyMemoryStrategies::builder()
                            .delete_memory_strategies(removal)
                            .build(),
                    );
                }
            }
        }
        if let Some(wanted) = wanted {
            deltas.push(
                ModifyMemoryStrategies::builder()
                    .add_memory_strategies(self.input(wanted)?)
                    .build(),
            );
        }
        Ok(deltas)
    }
}

fn namespace(strategy: &MemoryStrategy) -> String {
    text(strategy.namespace_templates.first())
}

async fn change(
    cx: &Aws,
    id: &str,
    delta: impl FnOnce(UpdateMemoryFluentBuilder) -> UpdateMemoryFluentBuilder,
) -> Result<()> {
    WAIT.settled(|| look(cx, id)).await?;
    send!(
        delta(
            cx.agentcore()
                .update_memory()
                .memory_id(id)
                .client_token(new_token())
        ),
        BUSY
    )
    .await
    .map(drop)
}

async fn get(cx: &Aws, id: &str) -> Result<Option<types::Memory>> {
    let reply = send!(cx.agentcore().get_memory().memory_id(id))
        .await
        .found()?;
    Ok(reply.and_then(|reply| reply.memory))
}

async fn look(cx: &Aws, id: &str) -> Polled {
    Ok(get(cx, id).await?.as_ref().map(health))
}

/// An active memory still refuses changes while one of its strategies is changing.
fn health(memory: &types::Memory) -> Health {
    let mut health = common::health(memory.status.as_str(), memory.failure_reason());
    for strategy in memory.strategies() {
        let (name, status) = (&strategy.name, text(strategy.status()));
        let ours = Strategy::ALL
            .iter()
            .any(|kind| kind.type_and_name().1 == name);
        health = match (health, status.as_str()) {
            (Health::Ready | Health::Failed(_, Repair::Update), "CREATING" | "DELETING") => {
                Health::Busy(format!("{status} the strategy {name}"))
            }
            (Health::Ready, "FAILED") if ours => {
                Health::Failed(format!("the strategy {name} is FAILED"), Repair::Update)
            }
            (health, _) => health,
        };
    }
    health
}

fn memory_outputs(memory: &types::Memory) -> Outputs {
    outputs([("id", &memory.id), ("arn", &memory.arn)])
}

impl Described for Memory {
    const CONSOLE_PAGE: Option<&'static str> = Some("bedrock-agentcore/memory/{id}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        vec![
            Grant::on(
                SERVICE,
                [place.arn(SERVICE, &format!("memory/{}-*", self.name))],
            )
            .read("GetMemory")
            // The events are those that `verify` writes.
            .write("UpdateMemory DeleteMemory CreateEvent GetEvent DeleteEvent"),
            common::tag_grant(place),
            Grant::anywhere(SERVICE)
                .read("ListMemories")
                .write("CreateMemory"),
        ]
    }
}
