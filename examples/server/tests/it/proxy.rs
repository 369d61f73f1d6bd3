//! Behind a real nginx with the manual's config: TLS, and a sub-path.

use std::{
    collections::BTreeSet,
    env, fs,
    io::{self, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
};

use reqwest::{Certificate, Client, Url, header, redirect::Policy};

use crate::support::*;

const NGINX: &str = "/usr/sbin/nginx";
const MISSING: &str = "there is no nginx. Install it with `apt install nginx-light`";

struct Proxy(Child);

impl Proxy {
    /// `upstream` ends in a slash where the proxy is to take the sub-path off.
    async fn start(folder: &Folder, port: u16, upstream: &str) -> Self {
        let here = folder.join("").display().to_string();
        let site = include_str!("../../nginx.conf")
            .replace("443", &format!("127.0.0.1:{port}"))
            .replace("http://127.0.0.1:8080", upstream)
            .replace("/etc/ssl/private/", &here)
            .replace("/etc/ssl/", &here);
        let temp_paths =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {here}{kind};"));
        let main = "daemon off; master_process off; pid nginx.pid; events {}";
        fs::write(
            folder.join("nginx.conf"),
            format!("{main} http {{ access_log off; {} {site} }}", temp_paths.concat()),
        )
        .unwrap();
        let proxy = Self(Command::new(NGINX).args(["-p", &here, "-c", "nginx.conf", "-e", "stderr"]).spawn().unwrap());
        eventually(async || TcpStream::connect(("127.0.0.1", port)).ok()).await;
        proxy
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn make_certificate(folder: &Folder) -> Certificate {
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout example.com.key \
        -out example.com.pem -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let mut openssl = Command::new("openssl");
    openssl.args(arguments.split(' ')).current_dir(folder.join("")).stderr(Stdio::null());
    assert!(openssl.status().unwrap().success());
    Certificate::from_pem(&fs::read(folder.join("example.com.pem")).unwrap()).unwrap()
}

#[tokio::test]
async fn every_link_redirect_cookie_and_asset_stays_below_the_sub_path() {
    if !std::path::Path::new(NGINX).exists() {
        assert!(env::var_os("CI").is_none(), "{MISSING}");
        let _ = writeln!(io::stderr(), "\n*** SKIPPING THE PROXY TEST: {MISSING}. ***\n");
        return;
    }
    for ending in ["", "/"] {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let root = format!("https://127.0.0.1:{port}/runs");
        let folder = Folder::with_config(format!("public_url = '{root}/'\n{}", config("")));
        let server = folder.serve(&[]).await;
        let certificate = make_certificate(&folder);
        let _proxy = Proxy::start(&folder, port, &format!("{}{ending}", server.origin)).await;
        let client =
            Client::builder().no_proxy().tls_certs_only([certificate]).redirect(Policy::none()).build().unwrap();

        let mut run = report("succeeded");
        run["experiment"] = "model".into();
        run["variant"] = "a".into();
        assert_eq!(answer(client.put(format!("{root}{RUNS}/{CARD}")).bearer_auth(TOKEN).json(&run)).await.status, 201);
        assert_eq!(answer(client.get(format!("{root}/openapi.json"))).await.body["servers"][0]["url"], "/runs");
        let form = client.post(format!("{root}/sign-in")).body(format!("token={TOKEN}"));
        let signed_in = form.header(header::CONTENT_TYPE, "application/x-www-form-urlencoded").send().await.unwrap();
        assert_eq!(signed_in.headers()[header::LOCATION], "/runs/");
        let (cookie, attributes) = signed_in.headers()[header::SET_COOKIE].to_str().unwrap().split_once(';').unwrap();
        assert!(attributes.contains("Secure") && attributes.contains("Path=/runs;"), "{attributes}");

        let start = Url::parse(&format!("{root}/")).unwrap();
        assert!(crawl(&client, &start, "").await.contains("/runs/sign-in"));
        let paths = crawl(&client, &start, cookie).await;
        for end in ["/pages.js", "/feature-flags", "/budgets", "/experiments/model", &format!("/card/{CARD}")] {
            assert!(paths.iter().any(|path| path.ends_with(end)), "{end}: {paths:?}");
        }
    }
}

/// Follows every link and redirect, once for each path, and returns the paths.
async fn crawl(client: &Client, start: &Url, cookie: &str) -> BTreeSet<String> {
    let mut seen = BTreeSet::new();
    let mut unvisited = vec![start.clone()];
    while let Some(url) = unvisited.pop() {
        if !seen.insert(url.path().to_owned()) {
            continue;
        }
        let answer = client.get(url.clone()).header(header::COOKIE, cookie).send().await.unwrap();
        assert!([200, 303].contains(&answer.status().as_u16()), "{url}: {}", answer.status());
        let text = match answer.headers().get(header::LOCATION) {
            // A redirect counts as a page with one link.
            Some(location) => format!(" href=\"{}\"", location.to_str().unwrap()),
            None => answer.text().await.unwrap(),
        };
        for attribute in [" href=\"", " src=\"", " action=\""] {
            for target in text.split(attribute).skip(1).filter_map(|rest| rest.split('"').next()) {
                let target = url.join(&target.replace("&#38;", "&")).unwrap();
                assert!(target.as_str().starts_with(start.as_str()), "{url} leads to {target}");
                if attribute != " action=\"" {
                    unvisited.push(target);
                }
            }
        }
    }
    seen
}
