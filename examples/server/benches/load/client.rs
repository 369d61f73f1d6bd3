//! A minimal HTTP client. A full client would take a third of the machine from the server.

use std::{borrow::Cow, io::Write, net::SocketAddr, time::Instant};

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use crate::figures::{median, ms_since};

/// One connection, kept alive.
pub(crate) struct Client {
    stream: BufReader<TcpStream>,
    pub(crate) token: String,
    /// Further lines of each request's head.
    pub(crate) headers: String,
    /// What follows `application/` in the type of each body.
    pub(crate) format: &'static str,
    /// The cookie of the last answer that has set one.
    cookie: Option<String>,
    /// Holds each request's head, and then the body of its answer.
    buffer: Vec<u8>,
}

impl Client {
    pub(crate) async fn connect(address: SocketAddr, token: String) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Self {
            stream: BufReader::new(stream),
            token,
            headers: String::new(),
            format: "json",
            cookie: None,
            buffer: Vec::new(),
        })
    }

    /// Sends a request, and returns the status of its answer.
    pub(crate) async fn send(&mut self, method: &str, path: &str, body: &[u8]) -> Result<u16> {
        self.write_request(method, path, body).await?;
        self.read_answer().await
    }

    /// Sends a request that must get `status`, and returns how many milliseconds it took.
    pub(crate) async fn time(&mut self, method: &str, path: &str, body: &str, status: u16) -> Result<f64> {
        let began = Instant::now();
        let answered = self.send(method, path, body.as_bytes()).await?;
        ensure!(answered == status, "{method} {path}: {answered} {}", self.text());
        Ok(ms_since(began))
    }

    /// Sends a `GET` that must get 200, and returns how many milliseconds it took.
    pub(crate) async fn get(&mut self, path: &str) -> Result<f64> {
        self.time("GET", path, "", 200).await
    }

    /// Sends a request that must get 200 so many times, and returns the median of its milliseconds.
    pub(crate) async fn median_ms(&mut self, method: &str, path: &str, body: &str, rounds: usize) -> Result<f64> {
        let mut times = Vec::new();
        for _ in 0..rounds {
            times.push(self.time(method, path, body, 200).await?);
        }
        Ok(median(times))
    }

    /// Signs in to the pages with the client's token.
    pub(crate) async fn sign_in(&mut self) -> Result<()> {
        let form = format!("token={}", self.token);
        self.time("POST", "/sign-in", &form, 303).await?;
        Ok(())
    }

    /// The body of the last answer, as text.
    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.buffer)
    }

    /// The body of the last answer, as JSON.
    pub(crate) fn json(&self) -> Result<serde_json::Value> {
        Ok(serde_json::from_slice(&self.buffer)?)
    }

    async fn write_request(&mut self, method: &str, path: &str, body: &[u8]) -> Result<()> {
        self.buffer.clear();
        write!(self.buffer, "{method} {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {}\r\n", self.token)?;
        if path == "/mcp" {
            write!(self.buffer, "Accept: application/json, text/event-stream\r\n")?;
        }
        if let Some(cookie) = &self.cookie {
            write!(self.buffer, "Cookie: {cookie}\r\n")?;
        }
        let format = if path == "/sign-in" { "x-www-form-urlencoded" } else { self.format };
        self.buffer.extend(self.headers.as_bytes());
        write!(self.buffer, "Content-Type: application/{format}\r\nContent-Length: {}\r\n\r\n", body.len())?;
        // A small body shares its packet with the head, and a large one is not copied.
        let (start, rest) = body.split_at(body.len().min(4096));
        self.buffer.extend(start);
        self.stream.write_all(&self.buffer).await?;
        self.stream.write_all(rest).await?;
        Ok(())
    }

    /// Reads an answer's body into the buffer, and returns its status.
    async fn read_answer(&mut self) -> Result<u16> {
        let mut line = String::new();
        self.stream.read_line(&mut line).await?;
        // The status follows `HTTP/1.1 `.
        let status = line.get(9..12).context("the server hung up")?.parse()?;

        let mut length = 0;
        let mut is_chunked = false;
        while line.len() > "\r\n".len() {
            line.clear();
            self.stream.read_line(&mut line).await?;
            if let Some(value) = line.strip_prefix("content-length: ") {
                length = value.trim().parse()?;
            } else if let Some(cookie) = line.strip_prefix("set-cookie: ") {
                self.cookie = cookie.split(';').next().map(str::to_owned);
            } else if line.starts_with("transfer-encoding: chunked") {
                is_chunked = true;
            }
        }

        self.buffer.resize(length, 0);
        self.stream.read_exact(&mut self.buffer).await?;
        if is_chunked {
            self.read_chunks(&mut line).await?;
        }
        Ok(status)
    }

    /// Appends a chunked body to the buffer. `line` is scratch space.
    async fn read_chunks(&mut self, line: &mut String) -> Result<()> {
        loop {
            line.clear();
            self.stream.read_line(line).await?;
            let length = u64::from_str_radix(line.trim(), 16)?;
            (&mut self.stream).take(length).read_to_end(&mut self.buffer).await?;
            self.stream.read_line(line).await?;
            if length == 0 {
                return Ok(());
            }
        }
    }
}
