//! The least HTTP that will do. A full client would take a third of the machine from the server.

use std::{io::Write, net::SocketAddr, time::Instant};

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

/// One connection, kept alive.
pub(crate) struct Client {
    stream: BufReader<TcpStream>,
    pub(crate) token: String,
    /// Further lines of each request's head.
    pub(crate) headers: String,
    /// What follows `application/` in the type of each body.
    pub(crate) format: &'static str,
    /// Of the last answer that has set one.
    cookie: Option<String>,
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

    /// Returns the status of the answer.
    pub(crate) async fn send(&mut self, method: &str, path: &str, body: &str) -> Result<u16> {
        self.send_bytes(method, path, body.as_bytes()).await
    }

    pub(crate) async fn send_bytes(&mut self, method: &str, path: &str, body: &[u8]) -> Result<u16> {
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

        let (mut line, mut length, mut is_chunked) = (String::new(), 0, false);
        self.stream.read_line(&mut line).await?;
        let status = line.get(9..12).context("the server hung up")?.parse()?;
        while line.len() > 2 {
            line.clear();
            self.stream.read_line(&mut line).await?;
            length = line.strip_prefix("content-length: ").map_or(Ok(length), |value| value.trim().parse())?;
            if let Some(cookie) = line.strip_prefix("set-cookie: ") {
                self.cookie = cookie.split(';').next().map(str::to_owned);
            }
            is_chunked |= line.starts_with("transfer-encoding: chunked");
        }
        self.buffer.resize(length, 0);
        self.stream.read_exact(&mut self.buffer).await?;
        while is_chunked {
            line.clear();
            self.stream.read_line(&mut line).await?;
            let length = u64::from_str_radix(line.trim(), 16)?;
            (&mut self.stream).take(length).read_to_end(&mut self.buffer).await?;
            self.stream.read_line(&mut line).await?;
            is_chunked = length > 0;
        }
        Ok(status)
    }

    /// Sends a request that must get `status`, and returns how many milliseconds it took.
    pub(crate) async fn time(&mut self, method: &str, path: &str, body: &str, status: u16) -> Result<f64> {
        let began = Instant::now();
        let answered = self.send(method, path, body).await?;
        ensure!(answered == status, "{method} {path}: {answered} {}", String::from_utf8_lossy(&self.buffer));
        Ok(began.elapsed().as_secs_f64() * 1000.0)
    }

    pub(crate) fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.buffer)
    }

    /// The body of the last answer.
    pub(crate) fn answer(&self) -> Result<serde_json::Value> {
        Ok(serde_json::from_slice(&self.buffer)?)
    }
}
