"""Questions that tests ask of a JSON report. Every failed answer shows the whole report."""

import json


class Report:
    def __init__(self, done, host=None, folder=None):
        """`done` is any finished command that printed a report with `--format json`."""
        self.exit, self.stdout, self.stderr = done.returncode, done.stdout, done.stderr
        self.host, self.dir = host, folder
        try:
            self.json = json.loads(done.stdout)
        except ValueError:
            raise AssertionError(f"{done.args} printed no JSON\n{self}") from None
        self.verdict = self.json["verdict"]
        self.findings = self.json["findings"]
        self.nodes = self.json.get("nodes", {})
        self.recommended = self.json.get("recommended", [])

    def __repr__(self):
        return f"exit {self.exit}\n{self.stdout}\n{self.stderr}"

    @property
    def states(self):
        return {name: node["state"] for name, node in self.nodes.items()}

    def matching(self, code=None, *, severity=None, node=None, subject=None):
        wanted = {"code": code, "severity": severity, "subject": subject}
        return [
            finding
            for finding in self.findings
            if all(value in (None, finding.get(key)) for key, value in wanted.items())
            and (node is None or str(node) in finding["nodes"])
        ]

    def finding(self, code, **filters):
        """The one finding with this code. Narrow by `node`, `subject` or `severity`."""
        found = self.matching(code, **filters)
        if len(found) != 1:
            raise AssertionError(f"expected one {code} {filters or ''}, found {len(found)}\n{self}")
        return found[0]

    def codes(self, severity=None, node=None):
        """The set of the findings' codes."""
        return {finding["code"] for finding in self.matching(severity=severity, node=node)}

    def checked(self, probe, state):
        """The nodes on which a probe has this state, each with the reason for a skip."""
        found = (each for each in self.json["checked"] if (each["probe"], each["state"]) == (probe, state))
        return {node: each["reason"] for each in found for node in each["nodes"]}

    def outcome(self, node, host, port=None):
        """What came of a node's dials to an address or name. Name a port if they differ."""
        dials = self.nodes.get(str(node), {}).get("addresses", [])
        found = {
            dial["outcome"] for dial in dials if dial["host"] == str(host) and port in (None, dial["port"])
        }
        if len(found) != 1:
            raise AssertionError(f"expected one outcome from {node} to {host}, found {sorted(found)}\n{self}")
        return found.pop()

    def text(self, *options):
        """The same run as `coordinator report` prints it."""
        done = self.host.coordinator("report", *([self.dir] if self.dir else []), *options)
        if done.returncode not in (0, 1, 3):
            raise AssertionError(f"coordinator report exited {done.returncode}\n{done.stderr}")
        return done.stdout
