//! What tracing costs a turn and an exit, when the collector takes connections and never answers.

use std::{
    io::{BufRead, BufReader},
    net::TcpListener,
    process::{Command, Stdio},
    time::Instant,
};

use agentos_mock_model::{MockModel, Reply};
use serde_json::json;

use crate::{Duration, Finding, medians, scratch};

pub(crate) fn measure() -> Vec<Finding> {
    let home = scratch("traces-home");
    let folder = scratch("traces");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("http://{}", silent.local_addr().unwrap());
    let model = MockModel::start([]);
    let run = |endpoint: &str| {
        model.extend([Reply::call("files_list", json!({"path": "."})), Reply::text("Empty.")]);
        let mut command = Command::new(env!("CARGO_BIN_EXE_agentos"));
        command.args(["run", "--json", "List the files"]).current_dir(&folder).env_clear();
        command.envs(model.environment()).env("AGENTOS_HOME", &home);
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let started = Instant::now();
        let mut child = command.spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let answered = started.elapsed();
        assert!(child.wait().unwrap().success());
        [answered, started.elapsed() - answered]
    };
    let [turn, exit, plain_turn, plain_exit] =
        medians(31, || [run(&endpoint), run("")].concat().try_into().unwrap());
    vec![
        Finding {
            what: "from the start to a turn's answer, with a collector that never answers".into(),
            ours: turn,
            baseline: ("no tracing", plain_turn),
            target: Some(1.1),
        },
        Finding {
            what: "what that collector adds to the exit".into(),
            ours: exit.saturating_sub(plain_exit),
            baseline: ("a second", Duration::from_secs(1)),
            target: Some(1.0),
        },
    ]
}
