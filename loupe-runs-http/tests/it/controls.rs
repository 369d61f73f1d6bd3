//! Output, the JSON controls and budgets.

use serde_json::json;

use crate::host::*;

const BUDGETS: &str = "/api/projects/demo/budgets";

#[tokio::test]
async fn output_is_answered_with_its_length_and_read_from_an_offset() {
    let host = Host::new();
    let output = format!("{RUN}/output");
    let piece = |offset: i64| json!({ "bridgeId": ID, "offset": offset, "text": "é\n" });
    assert_eq!(host.put(&output, piece(0)).await.1["error"], "run_not_found");
    host.put(RUN, report("running")).await;
    // A piece has 3 bytes. One that repeats, or would leave a gap, is not added.
    for (offset, length) in [(0, 3), (0, 3), (9, 3), (3, 6)] {
        assert_eq!(host.put(&output, piece(offset)).await, (200, json!({ "length": length, "capped": false })));
    }
    assert_eq!(
        violation_paths(&host.put(&output, json!({ "offset": -1, "text": 1 })).await.1),
        ["bridgeId", "offset", "text"]
    );
    let rest = json!({ "text": "é\n", "next": 6, "length": 6, "capped": false, "closed": false });
    assert_eq!(host.get(&format!("{output}?offset=3")).await, (200, rest));
    assert_eq!(violation_paths(&host.get(&format!("{output}?offset=-1&from=1")).await.1), ["from", "offset"]);
}

#[tokio::test]
async fn a_control_answers_with_the_run_or_the_name_of_its_refusal() {
    let host = Host::new();
    let id = host.put(RUN, report("running")).await.1["id"].take();
    let post = async |control: &str| host.send_empty("POST", &format!("{RUN}/{control}")).await;
    let refusal = |(status, body): (u16, serde_json::Value)| (status, body["error"].as_str().unwrap().to_owned());
    assert_eq!(refusal(post("stop").await), (409, "bridge-not-connected".into()));
    let heartbeat = json!({ "projects": [host.project.id], "cliVersion": "1", "capabilities": ["commands"] });
    host.put(&format!("/api/bridges/{ID}/heartbeat"), heartbeat).await;

    let (status, run) = post("stop").await;
    assert_eq!((status, &run["id"], &run["pendingCommand"]["kind"]), (200, &id, &json!("stop-run")));
    assert!(post("cancel-command").await.1["pendingCommand"].is_null());
    for (control, name) in
        [("cancel-command", "nothing-waits"), ("resume", "cannot-resume"), ("dismiss", "cannot-dismiss")]
    {
        assert_eq!(refusal(post(control).await), (409, name.into()));
    }
    assert_eq!(refusal(host.send_empty("DELETE", RUN).await), (409, "cannot-delete".into()));

    let mut failed = report("failed");
    failed["exitCode"] = json!(1);
    host.put(RUN, failed).await;
    assert_eq!(post("dismiss").await.1["dismissed"], true);
    assert_eq!(
        [host.send_empty("DELETE", RUN).await.0, host.get(RUN).await.0, host.send_empty("DELETE", RUN).await.0],
        [204, 404, 404]
    );
}

#[tokio::test]
async fn only_a_manager_with_the_scope_controls() {
    let host = Host::new();
    for (method, path) in [("POST", format!("{RUN}/dismiss")), ("DELETE", RUN.into()), ("PUT", format!("{BUDGETS}/a"))]
    {
        for (token, path, error) in [
            ("nobody", path.clone(), (401, "unauthorized")),
            ("bridge", path.clone(), (403, "insufficient_scope")),
            ("viewer", path.clone(), (403, "forbidden")),
            ("owner", path.replace("demo", "other"), (404, "project_not_found")),
        ] {
            let answer = host.send(request(method, &path, token), "{}").await;
            assert_eq!((answer.status, answer.json["error"].as_str().unwrap()), error, "{method} {token}");
        }
    }
}

#[tokio::test]
async fn a_budget_is_set_read_back_asked_about_and_removed() {
    let host = Host::new();
    let daily = format!("{BUDGETS}/Team%20A");
    // The clock moves past the run's end. The run has the label `user=ci`, and costs the whole $0.50 of the limit.
    host.clock.advance_seconds(14 * 3600);
    host.put(RUN, report("succeeded")).await;
    let budget = json!({
        "limitUsd": 0.5, "period": "week", "timeZone": "asia/tokyo", "labels": { "user": "ci" }, "action": "block",
    });
    let (status, set) = host.put(&daily, budget).await;
    assert_eq!(
        (status, &set["name"], &set["timeZone"], &set["exceeded"]),
        (200, &json!("Team A"), &json!("Asia/Tokyo"), &json!(true))
    );
    assert_eq!(host.put(&daily, set.clone()).await.1, set);
    assert_eq!(host.get(BUDGETS).await.1, json!({ "budgets": [set] }));

    for (user, kind) in [("ci", json!("budget")), ("other", json!(null))] {
        let question = json!({ "labels": { "user": user } }).to_string();
        assert_eq!(
            host.send(request("POST", "/api/projects/demo/admission", "bridge"), question).await.json["stop"]["kind"],
            kind
        );
    }
    assert_eq!(host.send_empty("DELETE", &daily).await.0, 204);
    assert_eq!(host.send_empty("DELETE", &daily).await.1["error"], "budget_not_found");
}

#[tokio::test]
async fn a_budget_that_breaks_rules_is_refused_with_each_of_them() {
    let host = Host::new();
    let daily = format!("{BUDGETS}/daily");
    for limit in [json!(0), json!(-1), json!(1e-9), json!(1e300), json!("5"), json!(null)] {
        assert_eq!(
            violation_paths(&host.put(&daily, json!({ "limitUsd": limit, "period": "day" })).await.1),
            ["limitUsd"]
        );
    }
    let broken = json!({
        "limitUsd": 1, "period": "year", "timeZone": "Mars/Base", "labels": { "A": "b", "c": "" }, "action": "x",
        "lables": {},
    });
    assert_eq!(
        violation_paths(&host.put(&daily, broken).await.1),
        ["action", "labels[A]", "labels[c]", "lables", "period", "timeZone"]
    );
    assert_eq!(
        violation_paths(&host.put(&format!("{BUDGETS}/%20"), json!({ "limitUsd": 1, "period": "day" })).await.1),
        ["name"]
    );
    assert_eq!(host.get(BUDGETS).await.1, json!({ "budgets": [] }));
}

#[tokio::test]
async fn a_bridge_expects_a_job_and_only_a_control_removes_it() {
    const JOB: &str = "/api/projects/demo/jobs/docs%2Fnightly";
    let host = Host::new();
    let declared = host.send(request("PUT", JOB, "bridge"), json!({ "cron": "0 3 * * *" }).to_string()).await;
    assert_eq!((declared.status, &declared.json["name"]), (200, &json!("docs/nightly")));
    // It is 10:00 on 13 September, and a run may be 30 minutes late by default.
    assert_eq!(
        [&declared.json["dueAt"], &declared.json["lateSeconds"]],
        [&json!("2026-09-14T03:00:00+00:00"), &json!(1800)]
    );

    for (body, field, words) in [
        (json!({}), "cron", "required"),
        (json!({ "cron": "0 0 31 4 *" }), "cron", "never fires"),
        (json!({ "cron": "@daily", "timeZone": "Mars/Olympus" }), "timeZone", "IANA"),
        (json!({ "cron": "@daily", "timezone": "Asia/Tokyo" }), "timezone", "takes timeZone"),
        (json!({ "cron": "@daily", "lateSeconds": 3_000_000 }), "lateSeconds", "31 days"),
    ] {
        let (status, problem) = host.put(JOB, body).await;
        assert_eq!((status, violation_paths(&problem)), (422, vec![field]));
        assert!(problem.to_string().contains(words), "{problem}");
    }
    assert_eq!(host.get("/api/projects/demo/jobs").await.1["jobs"][0], declared.json);

    let mut run = report("running");
    run["labels"] = json!({ "job": "docs/nightly" });
    host.put(RUN, run).await;
    let again = host.send(request("PUT", JOB, "bridge"), json!({ "cron": "0 3 * * *" }).to_string()).await;
    assert_eq!((&again.json["lastRun"], &again.json["recentRuns"]), (&json!(null), &json!([])), "it may not read");
    assert_eq!(host.get("/api/projects/demo/jobs").await.1["jobs"][0]["lastRun"]["state"], "running");
    assert_eq!(host.send(request("DELETE", JOB, "bridge"), ()).await.status, 403);
    assert_eq!([host.send_empty("DELETE", JOB).await.0, host.send_empty("DELETE", JOB).await.0], [204, 404]);
}
