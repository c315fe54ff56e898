//! The planner and the scheduler, on a kind that never reaches a service.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use async_trait::async_trait;
use jiff::Timestamp;
use petgraph::algo::{has_path_connecting, is_cyclic_directed};
use serde::{Deserialize, Serialize};

use super::reference::fill;
use super::schedule::{Steps, schedule};
use super::*;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Thing {
    name: String,
    parent: String,
    /// Cannot change in place.
    shape: u8,
    uses: String,
    allows: BTreeSet<u8>,
    hash: Option<String>,
}

#[async_trait(?Send)]
impl Kind for Thing {
    type Context = ();

    const RULES: Rules = Rules {
        found_by: &["name", "parent"],
        replace_on: &[("name", "renamed"), ("parent", "moved"), ("shape", "fixed")],
        prunes: true,
        ..Rules::named("thing")
    };

    fn artifact(&self) -> Option<&str> {
        self.hash.as_deref()
    }

    fn widened(&self, live: &Self) -> Result<Option<Self>> {
        let allows = &self.allows | &live.allows;
        Ok((allows != self.allows).then(|| Self {
            allows,
            ..self.clone()
        }))
    }

    async fn read(&self, _: &(), _: &Outputs) -> Result<Option<Live<Self>>> {
        bail!("planning reads nothing")
    }

    async fn create(&self, _: &()) -> Result<Outputs> {
        bail!("planning writes nothing")
    }

    async fn update(&self, _: &(), _: &Live<Self>) -> Result<Outputs> {
        bail!("planning writes nothing")
    }

    async fn delete(&self, _: &(), _: &Outputs) -> Result<()> {
        bail!("planning writes nothing")
    }
}

fn thing(name: &str) -> Thing {
    Thing {
        name: name.into(),
        ..Thing::default()
    }
}

/// What a test changes in [`app`].
#[derive(Clone, Copy, Default)]
struct Settings {
    runtime_name: &'static str,
    runtime_shape: u8,
    model: u8,
    code: &'static str,
    /// Takes the place of the stack's own role.
    role_arn: Option<&'static str>,
}

/// page ─▶ bridge ─▶ runtime ─▶ role, code; and the runtime's logs.
fn app(settings: Settings) -> Graph {
    let mut graph = Graph::default();
    let mut add = |id: &str, spec| graph.add(id, spec).unwrap();
    let role = match settings.role_arn {
        Some(arn) => arn.to_owned(),
        None => {
            let boundary = add("boundary", thing("boundary")).get("arn");
            let allows = [settings.model].into();
            add(
                "role",
                Thing {
                    allows,
                    uses: boundary,
                    ..thing("role")
                },
            )
            .when_ready("arn")
        }
    };
    let code = add(
        "code",
        Thing {
            hash: Some(settings.code.into()),
            ..thing("code")
        },
    );
    let runtime = Thing {
        shape: settings.runtime_shape,
        uses: format!("{role} {} {}", code.get("arn"), settings.code),
        ..thing(&format!("runtime{}", settings.runtime_name))
    };
    let runtime = add("runtime", runtime).get("arn");
    add(
        "logs",
        Thing {
            parent: runtime.clone(),
            ..thing("logs")
        },
    );
    add(
        "bridge",
        Thing {
            uses: runtime.clone(),
            ..thing("bridge")
        },
    );
    let page = add(
        "page",
        Thing {
            uses: runtime,
            ..thing("page")
        },
    );
    graph.set_phase(&page, Phase::Publish);
    graph
}

/// The state after deploying `graph`, in which a thing's ARN is made of its name and its parent.
fn deployed(graph: &Graph) -> State {
    let mut state = State::default();
    for node in graph.nodes() {
        let spec = fill(&node.spec, &mut |to| {
            state.output(to.resource, to.output).map(str::to_owned)
        });
        let Thing { name, parent, .. } = Thing::deserialize(&spec).unwrap();
        let arn = format!("arn:{}{}", name.to_lowercase(), parent.replace(':', "_"));
        let record = Record::new(node, &spec, [("arn".into(), arn)].into(), true);
        state.resources.insert(node.id.clone(), record);
    }
    state
}

fn observe(state: &State) -> Observed {
    let live = |record: &Record| Live::new(record.spec.clone(), record.outputs.clone());
    let records = state.resources.iter();
    records
        .map(|(id, record)| (id.clone(), live(record)))
        .collect()
}

fn deploy(skipped: &[&str]) -> Goal {
    Goal::Deploy {
        skipped: skipped.iter().map(|id| id.to_string()).collect(),
        forced: Default::default(),
        now: Timestamp::from_second(1000).unwrap(),
    }
}

struct Planned {
    plan: Plan,
    steps: Steps,
}

impl Planned {
    fn new(graph: &Graph, state: &State, observed: Observed, goal: &Goal) -> Self {
        let plan = plan(&[KindOps::of::<Thing>()], graph, state, observed, goal).unwrap();
        let hook = || -> Option<Hook> { Some(Box::new(|_| Box::pin(async { Ok(()) }))) };
        let hooks = Hooks {
            check_staged: hook(),
            check_live: hook(),
            drain: hook(),
            only_record: false,
        };
        let steps = schedule(graph, &plan, &["code".to_owned()], &hooks);
        assert!(!is_cyclic_directed(&steps));
        Self { plan, steps }
    }

    fn from_state(state: &State, settings: Settings) -> Self {
        Self::new(&app(settings), state, observe(state), &deploy(&[]))
    }

    fn change_to(settings: Settings) -> Self {
        Self::from_state(&deployed(&app(Settings::default())), settings)
    }

    fn changes(&self) -> Vec<String> {
        let line = |it: &Change| format!("{} {}", it.action.name(), it.id);
        self.plan.changes.iter().map(line).collect()
    }

    fn find(&self, name: &str) -> Option<petgraph::graph::NodeIndex> {
        let is_named = |step: &Step| format!("{:?} {}", step.verb, step.id) == name;
        let mut indices = self.steps.node_indices();
        indices.find(|&index| self.steps[index].as_ref().is_some_and(is_named))
    }

    /// Each of these steps waits for the one before it.
    #[track_caller]
    fn assert_order(&self, names: &[&str]) {
        for pair in names.windows(2) {
            let [first, then] = [pair[0], pair[1]].map(|name| self.find(name).expect(name));
            assert!(
                has_path_connecting(&self.steps, first, then, None),
                "{pair:?}"
            );
        }
    }
}

const RENAMED: Settings = Settings {
    runtime_name: "2",
    runtime_shape: 0,
    model: 0,
    code: "",
    role_arn: None,
};

/// The replacement of the runtime has been created, and nothing uses it yet.
fn half_replaced() -> State {
    let mut state = deployed(&app(Settings::default()));
    state.set_aside("runtime", "runtime.old-1");
    let new = deployed(&app(RENAMED)).resources["runtime"].clone();
    state.resources.insert("runtime".into(), new);
    state
}

#[test]
fn a_deployed_graph_plans_nothing() {
    let state = deployed(&app(Settings::default()));
    assert!(
        Planned::from_state(&state, Settings::default())
            .plan
            .is_idle(&state)
    );
}

#[test]
fn the_page_ships_after_everything_else_is_ready() {
    let first = Planned::from_state(&State::default(), Settings::default());
    for earlier in ["Wait runtime", "Wait bridge", "Wait logs"] {
        first.assert_order(&[earlier, "Check candidate", "Create page", "Check release"]);
    }
    assert_eq!(first.find("Drain old runs"), None);
}

#[test]
fn a_replacement_serves_before_the_old_resource_goes() {
    let renamed = Planned::change_to(RENAMED);
    renamed.assert_order(&[
        "Create runtime",
        "Wait runtime",
        "Update bridge",
        "Update page",
        "Check release",
        "Drain old runs",
        "Delete logs.old-1",
        "Delete runtime.old-1",
    ]);
    assert!(renamed.plan.changes.iter().all(|change| !change.outage));
}

#[test]
fn a_replacement_of_the_same_name_is_an_outage_and_as_short_as_can_be() {
    let reshaped = Planned::change_to(Settings {
        runtime_shape: 1,
        model: 1,
        ..Settings::default()
    });
    reshaped.assert_order(&["Wait role", "Delete runtime", "Create runtime"]);
    let outages = reshaped.plan.changes.iter().filter(|change| change.outage);
    assert_eq!(outages.map(|it| &it.id).collect::<Vec<_>>(), ["runtime"]);
}

#[test]
fn an_interrupted_replacement_goes_on_or_goes_back() {
    let on = Planned::from_state(&half_replaced(), RENAMED);
    let rest = [
        "replace logs",
        "update bridge",
        "update page",
        "delete runtime.old-1",
    ];
    assert_eq!(on.changes(), rest);
    on.assert_order(&["Wait bridge", "Drain old runs", "Delete runtime.old-1"]);

    let back = Planned::from_state(&half_replaced(), Settings::default());
    assert_eq!(back.changes(), ["delete runtime.old-1"]);
    let arn = |id| back.plan.state.output(id, "arn").unwrap();
    assert_eq!(
        [arn("runtime"), arn("runtime.old-1")],
        ["arn:runtime", "arn:runtime2"]
    );
}

#[test]
fn users_have_the_old_resource_until_the_switch() {
    let state = half_replaced();
    assert_eq!(
        state.before_switch("runtime").unwrap().outputs["arn"],
        "arn:runtime"
    );
}

#[test]
fn a_destroy_takes_both_runtimes_each_before_what_it_needs() {
    let (state, goal) = (half_replaced(), Goal::Destroy { keep: None });
    let destroy = Planned::new(&app(RENAMED), &state, observe(&state), &goal);
    assert_eq!(destroy.plan.count(Action::Delete), state.resources.len());
    destroy.assert_order(&["Delete bridge", "Delete runtime.old-1", "Delete role"]);
    destroy.assert_order(&["Delete runtime", "Delete role"]);
}

#[test]
fn a_role_narrows_and_artifacts_are_pruned_only_when_old_runs_have_ended() {
    let changed = Planned::change_to(Settings {
        model: 1,
        code: "2",
        ..Settings::default()
    });
    changed.assert_order(&[
        "Build code",
        "Update role",
        "Update runtime",
        "Drain old runs",
    ]);
    changed.assert_order(&["Drain old runs", "Narrow role"]);
    changed.assert_order(&["Check release", "Prune code"]);
}

#[test]
fn a_change_of_code_alone_waits_for_no_run() {
    let edited = Planned::change_to(Settings {
        code: "2",
        ..Settings::default()
    });
    assert_eq!(edited.find("Drain old runs"), None);
}

#[test]
fn what_the_config_names_is_spared_with_what_it_needs() {
    let naming = |arn| {
        Planned::change_to(Settings {
            role_arn: Some(arn),
            ..Settings::default()
        })
    };
    let own = naming("arn:role");
    assert_eq!(
        own.plan.spared.keys().collect::<Vec<_>>(),
        ["boundary", "role"]
    );
    assert_eq!(own.plan.count(Action::Delete), 0);

    let other = naming("arn:role-2");
    other.assert_order(&[
        "Wait runtime",
        "Drain old runs",
        "Delete role",
        "Delete boundary",
    ]);
}

#[test]
fn a_skipped_page_keeps_the_runtime_that_it_names() {
    let state = half_replaced();
    let skipping = Planned::new(&app(RENAMED), &state, observe(&state), &deploy(&["page"]));
    assert!(skipping.plan.spared.contains_key("runtime.old-1"));
    assert_eq!(skipping.find("Delete runtime.old-1"), None);
}

#[test]
fn the_artifact_of_a_kept_release_outlives_its_node() {
    let state = deployed(&app(Settings::default()));
    let mut graph = Graph::default();
    graph
        .kept_artifacts
        .insert("code".into(), ["1".to_owned()].into());
    let emptied = Planned::new(&graph, &state, observe(&state), &deploy(&[]));
    assert_eq!(emptied.plan.spared.keys().collect::<Vec<_>>(), ["code"]);
}

#[test]
fn a_resource_that_a_new_node_finds_is_not_deleted_under_its_old_id() {
    let [before, after] = ["Orders", "orders"].map(|name| {
        let mut graph = Graph::default();
        graph.add(name, thing(name)).unwrap();
        graph
    });
    let state = deployed(&before);
    let mut observed = observe(&state);
    observed.extend(observe(&deployed(&after)));
    let renamed = Planned::new(&after, &state, observed, &deploy(&[]));
    assert!(renamed.changes().is_empty());
    assert_eq!(
        renamed.plan.state.resources.keys().collect::<Vec<_>>(),
        ["orders"]
    );
}

#[test]
fn a_pending_delete_is_no_change_and_is_tried_when_due() {
    let kept_until = |second| Pending::Kept {
        until: Timestamp::from_second(second).ok(),
    };
    for (pending, is_due) in [
        (
            Pending::Blocked {
                reason: "in use".into(),
            },
            true,
        ),
        (kept_until(999), true),
        (kept_until(1001), false),
        (Pending::Kept { until: None }, false),
    ] {
        let mut state = deployed(&app(RENAMED));
        let mut old = half_replaced().resources["logs"].clone();
        old.pending = Some(pending);
        state.resources.insert("logs.old-1".into(), old);
        let later = Planned::from_state(&state, RENAMED);
        assert!(later.changes().is_empty());
        assert_eq!(later.find("Delete logs.old-1").is_some(), is_due);
        assert_eq!(later.plan.is_idle(&state), !is_due);
        assert_eq!(later.find("Drain old runs"), None);
    }
}
