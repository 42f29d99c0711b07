//! Just enough of a project's server, on loopback, to hand a client some tasks and take their results.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::tagged;
use crate::common::succeed;

pub const TASKS: [&str; 2] = ["a", "b"];

pub struct Server {
    pub url: String,
    /// Holds the inputs, and takes the uploads.
    folder: PathBuf,
    inputs: Vec<String>,
    command_line: String,
    has_sent: Mutex<bool>,
    /// The `<result>` of each task that has been reported.
    pub reports: Mutex<BTreeMap<String, String>>,
}

impl Server {
    pub fn start(folder: PathBuf, inputs: Vec<String>, command_line: String) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Arc::new(Self {
            url: format!("http://{}/", listener.local_addr().unwrap()),
            folder,
            inputs,
            command_line,
            has_sent: Mutex::default(),
            reports: Mutex::default(),
        });
        let serving = Arc::clone(&server);
        // A client that quits in the middle of a request asks again.
        std::thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|stream| drop(serving.serve(&stream)))
        });
        server
    }

    fn serve(&self, mut stream: &TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        if head.iter().any(|line| line.starts_with("Expect:")) {
            stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("Content-Length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let body = String::from_utf8_lossy(&body);
        let reply = match head
            .first()
            .and_then(|line| line.split(' ').nth(1))
            .unwrap_or_default()
        {
            "/" => format!(
                "<link rel=\"boinc_scheduler\" href=\"{}scheduler\">\n",
                self.url
            )
            .into_bytes(),
            "/scheduler" => self.schedule(&body).into_bytes(),
            "/upload" => self.take_upload(&body).into_bytes(),
            path => match self
                .inputs
                .iter()
                .find(|name| path.strip_prefix('/') == Some(name))
            {
                Some(name) => fs::read(self.folder.join(name))?,
                None => {
                    return stream
                        .write_all(b"HTTP/1.1 404 Not Found\r\nConnection: close\r\n\r\n");
                }
            },
        };
        write!(
            stream,
            "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
            reply.len()
        )?;
        stream.write_all(&reply)
    }

    /// Only a client with an application of its own gets work.
    fn schedule(&self, request: &str) -> String {
        let mut reply = String::new();
        if tagged(request, "hostid") == ["0"] {
            reply += "<hostid>7</hostid>\n";
        }
        for result in tagged(request, "result") {
            let name = tagged(result, "name")[0];
            reply += &format!("<result_ack><name>{name}</name></result_ack>\n");
            self.reports
                .lock()
                .unwrap()
                .insert(name.to_owned(), result.to_owned());
        }
        if let Some(version) = tagged(request, "app_version").first()
            && !std::mem::replace(&mut *self.has_sent.lock().unwrap(), true)
        {
            reply.extend(self.inputs.iter().map(|name| self.input(name)));
            reply.extend(TASKS.map(|name| self.task(name, version)));
        }
        format!(
            "<scheduler_reply>\n<scheduler_version>720</scheduler_version><project_name>test</project_name>
            <request_delay>1</request_delay><next_rpc_delay>2</next_rpc_delay><dont_use_dcf/>\n{reply}</scheduler_reply>\n"
        )
    }

    fn input(&self, name: &str) -> String {
        let (path, url) = (self.folder.join(name), &self.url);
        let sum = String::from_utf8(succeed(Command::new("md5sum").arg(&path)).stdout).unwrap();
        let (sum, bytes) = (&sum[..32], fs::metadata(path).unwrap().len());
        format!(
            "<file_info><name>{name}</name><url>{url}{name}</url><nbytes>{bytes}</nbytes><md5_cksum>{sum}</md5_cksum></file_info>\n"
        )
    }

    fn task(&self, name: &str, version: &str) -> String {
        let Self {
            url, command_line, ..
        } = self;
        let refer = |file: &str, logical: &str| {
            format!(
                "<file_ref><file_name>{file}</file_name><open_name>{logical}</open_name></file_ref>\n"
            )
        };
        let inputs: String = self
            .inputs
            .iter()
            .map(|input| refer(input, input))
            .collect();
        let (mut files, mut outputs) = (String::new(), String::new());
        for (list, logical) in ["out", "out.1", "out.2"].into_iter().enumerate() {
            files += &format!(
                "<file_info><name>{name}_{list}</name><max_nbytes>1e6</max_nbytes><upload_url>{url}upload</upload_url>
                <xml_signature>none</xml_signature></file_info>\n"
            );
            outputs += &refer(&format!("{name}_{list}"), logical);
        }
        let echo = |tag| format!("<{tag}>{}</{tag}>", tagged(version, tag)[0]);
        let version = ["platform", "version_num", "plan_class"].map(echo).concat();
        let deadline = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() + 1_000_000;
        format!(
            "<workunit><name>unit-{name}</name><app_name>einstein_O4AS</app_name><command_line>{command_line}</command_line>
            <rsc_fpops_est>1e10</rsc_fpops_est><rsc_fpops_bound>1e18</rsc_fpops_bound>
            <rsc_memory_bound>1e9</rsc_memory_bound><rsc_disk_bound>1e8</rsc_disk_bound>{inputs}</workunit>\n{files}
            <result><name>{name}</name><wu_name>unit-{name}</wu_name><report_deadline>{deadline}</report_deadline>
            <report_immediately/>{version}{outputs}</result>\n"
        )
    }

    fn take_upload(&self, request: &str) -> String {
        if let Some((head, data)) = request.split_once("<data>\n") {
            fs::write(self.folder.join(tagged(head, "name")[0]), data).unwrap();
        }
        "<data_server_reply>\n<status>0</status>\n<file_size>0</file_size>\n</data_server_reply>\n"
            .to_owned()
    }
}
