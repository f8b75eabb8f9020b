//! A headless Chromium, driven through its DevTools pipe: JSON messages, each ended by a NUL.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

/// Chromium reads descriptor 3 and writes descriptor 4. It can resolve no name, so it reaches no host.
const LAUNCH: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
    --host-resolver-rules='MAP * ~NOTFOUND' --window-size=1400,900 --user-data-dir=\"$0\" --remote-debugging-pipe \
    3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Browser {
    process: Child,
    replies: BufReader<ChildStdout>,
    sent: u64,
    /// Of the one tab.
    session: Option<Value>,
    _profile: tempfile::TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Browser {
        let profile = tempfile::tempdir().unwrap();
        let mut process = Command::new("sh")
            .args(["-c", LAUNCH])
            .arg(profile.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut browser = Browser {
            replies: BufReader::new(process.stdout.take().unwrap()),
            process,
            sent: 0,
            session: None,
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        browser.call("Runtime.enable", json!({}));
        browser.visit(&format!("file://{}", page.display()));
        browser
    }

    /// Loads `url` afresh, as a link from elsewhere would.
    pub fn visit(&mut self, url: &str) {
        self.call("Page.navigate", json!({ "url": "about:blank" }));
        self.call("Page.navigate", json!({ "url": url }));
        self.wait_for("location.protocol === 'file:' && document.readyState === 'complete'");
    }

    /// Goes to another view of the page, as a link in it would.
    pub fn show(&mut self, fields: &str) {
        self.eval(&format!(
            "window.isShown = false; addEventListener('hashchange', () => isShown = true); location.hash = {fields:?}"
        ));
        self.wait_for("window.isShown");
    }

    pub fn become_phone(&mut self) {
        let screen = json!({ "width": 390, "height": 720, "deviceScaleFactor": 1, "mobile": true });
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn force_colours(&mut self) {
        let media = json!({ "features": [{ "name": "forced-colors", "value": "active" }] });
        self.call("Emulation.setEmulatedMedia", media);
    }

    /// Whether both ends of the element's diagonal are on the screen, with nothing over them.
    #[track_caller]
    pub fn sees(&mut self, selector: &str) -> bool {
        true == self.eval(&format!(
            "{{ const it = document.querySelector({selector:?}); const box = it.getBoundingClientRect();
                [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]]
                    .every((point) => it.contains(document.elementFromPoint(...point))) }}"
        ))
    }

    pub fn reload(&mut self) {
        self.eval("window.isOld = true");
        self.call("Page.reload", json!({}));
        self.wait_for("!window.isOld && document.readyState === 'complete'");
    }

    pub fn back(&mut self) {
        self.eval("window.isBack = false; addEventListener('hashchange', () => isBack = true); history.back()");
        self.wait_for("window.isBack");
    }

    #[track_caller]
    pub fn eval(&mut self, script: &str) -> Value {
        let request = json!({ "expression": script, "returnByValue": true });
        let mut reply = self.call("Runtime.evaluate", request);
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of the first element that matches, as it is shown.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let text = self.eval(&format!("document.querySelector({selector:?}).innerText"));
        text.as_str().unwrap().to_owned()
    }

    pub fn count(&mut self, selector: &str) -> u64 {
        let count = self.eval(&format!("document.querySelectorAll({selector:?}).length"));
        count.as_u64().unwrap()
    }

    /// With the mouse, so nothing may cover the element.
    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let middle = self.eval(&format!(
            "{{ const it = document.querySelector({selector:?}); it.scrollIntoView({{ block: 'center' }});
                const box = it.getBoundingClientRect(); [box.x + box.width / 2, box.y + box.height / 2] }}"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": middle[0], "y": middle[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types into a control. A menu takes that as the start of an entry, and a field in place of its text.
    pub fn type_into(&mut self, name: &str, text: &str) {
        self.eval(&format!(
            "{{ const it = document.querySelector('[name={name}]'); it.focus(); it.select?.() }}"
        ));
        for letter in text.chars() {
            self.call(
                "Input.dispatchKeyEvent",
                json!({ "type": "char", "text": letter }),
            );
        }
    }

    /// `code` is the key's number on Windows, by which the browser knows Tab.
    pub fn press(&mut self, key: &str, code: u8) {
        for kind in ["rawKeyDown", "keyUp"] {
            let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        for _ in 0..3000 {
            // While a page is being replaced, there is nothing to evaluate in.
            let reply = self.exchange("Runtime.evaluate", json!({ "expression": condition }));
            if reply["result"]["result"]["value"] == true {
                return;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        panic!("`{condition}` never held");
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut reply = self.exchange(method, params);
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    /// An error in the page's own script fails the test.
    fn exchange(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        let mut request = json!({ "id": self.sent, "method": method, "params": params });
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert_eq!(bytes.pop(), Some(0), "the browser has ended");
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
            if message["id"] == self.sent {
                return message;
            }
        }
    }
}

impl Drop for Browser {
    /// Waiting closes its pipe, and it then ends with all its processes.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
