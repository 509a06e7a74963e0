// Text reaches the page only as text nodes, and only a page of nodes is drawn at a time.
"use strict";
const PAGE = 100;
const SLOWER = 0.1, SLOWEST = 1;  // seconds to connect

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index").textContent);
const rows = document.querySelector("#nodes tbody");
const profiles = index.profiles.map(([state, cells, findings]) => ({
  state, cells, findings,
  text: [state, ...cells, ...findings.flatMap((number) => index.findings[number].slice(1).flat())]
    .join(" ").toLowerCase(),
}));
const nodes = index.nodes.map(([name, profile, seconds], position) => (
  { name, key: name.toLowerCase(), profile: profiles[profile], seconds, position }
));
let matching = nodes, drawn = 0;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const badge = (state) => element("span", `state ${state}`, state);
const figure = (value) => value < 10 ? Number(value.toPrecision(2)) : Math.round(value);
const duration = (seconds) => seconds < 1 ? `${figure(seconds * 1000)} ms` : `${figure(seconds)} s`;

function cell(word, seconds, unused) {
  if (unused || word === "-" || word === "untested") return element("td", "cell none", word);
  if (!word.startsWith("ok")) return element("td", "cell bad", word);
  const shade = seconds >= SLOWEST ? " slowest" : seconds >= SLOWER ? " slower" : "";
  const tone = word === "ok" ? `good${shade}` : "part";
  return element("td", `cell ${tone}`, word, " ", element("small", "", duration(seconds)));
}

function row(node) {
  const button = element("button", "open", node.name);
  button.ariaExpanded = "false";
  const cells = node.profile.cells.map((word, column) => cell(word, node.seconds[column], index.unused[column]));
  const line = element("tr", "", element("th", "", button), element("td", "", badge(node.profile.state)), ...cells);
  button.addEventListener("click", () => toggle(node, line, button));
  return line;
}

async function toggle(node, line, button) {
  const opening = button.ariaExpanded === "false";
  button.ariaExpanded = String(opening);
  if (!opening) return line.nextSibling.remove();
  const place = element("td", "");
  place.colSpan = line.children.length;
  line.after(element("tr", "detail", place));
  try {
    place.append(...described(node, await detailOf(node)));
  } catch (error) {
    place.append(`This browser cannot unpack the node's detail: ${error}`);
  }
}

async function detailOf(node) {
  let chunk = JSON.parse(byId(`chunk-${Math.floor(node.position / index.chunk)}`).textContent);
  if (typeof chunk === "string") {
    const packed = new Blob([Uint8Array.from(atob(chunk), (character) => character.charCodeAt(0))]);
    chunk = await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }
  return chunk[node.position % index.chunk];
}

function described(node, { via, dials, log }) {
  const parts = node.profile.findings.map((number) => {
    const [kind, claim, [code]] = index.findings[number];
    return element("p", "", badge(kind), claim, " ", element("code", "code", code));
  });
  parts.push(element("p", "evidence", via.length ? `Reported by ${via.join(", ")}.` : "No result came."));
  const line = (tag, values) => element("tr", "", ...values.map((value) => element(tag, "", value)));
  const lines = dials.map(([host, port, outcome, seconds]) => line("td", [host, port, outcome, duration(seconds)]));
  if (lines.length) parts.push(element("table", "", line("th", ["address", "port", "outcome", "time"]), ...lines));
  if (log.length) parts.push(element("pre", "", log.join("\n")));
  return parts;
}

function drawMore() {
  rows.append(...matching.slice(drawn, drawn + PAGE).map(row));
  drawn += PAGE;
  byId("more").hidden = drawn >= matching.length;
  byId("more").textContent = `Show more (${(matching.length - drawn).toLocaleString("en")} left)`;
}

function applyFilter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter(Boolean);
  const hasAll = (text) => words.every((word) => text.includes(word));
  matching = nodes.filter((node) => words.every((word) => node.key.includes(word) || node.profile.text.includes(word)));
  // A finding stays if it has the words itself, or if they name one of its nodes.
  const named = new Set(matching.filter((node) => words.some((word) => node.key.includes(word))).map((node) => node.profile));
  const theirs = new Set([...named].flatMap((profile) => profile.findings));
  const findings = [...document.querySelectorAll("[data-finding]")];
  for (const finding of findings) {
    finding.hidden = !theirs.has(Number(finding.dataset.finding)) && !hasAll(finding.textContent.toLowerCase());
  }
  for (const line of document.querySelectorAll(".measured tbody tr")) {
    line.hidden = !hasAll([...line.cells].map((each) => each.textContent).join(" ").toLowerCase());
  }
  for (const section of document.querySelectorAll("section")) {
    const items = [...section.querySelectorAll("[data-finding], .measured tbody tr")];
    const emptied = items.length > 0 && items.every((item) => item.hidden);
    section.hidden = words.length > 0 && (emptied || section.classList.contains("overview"));
  }
  const tally = (part, whole, noun) => `${part.length.toLocaleString("en")} of ${whole.length.toLocaleString("en")} ${noun}`;
  const tallies = [tally(findings.filter((finding) => !finding.hidden), findings, "findings")];
  if (rows) {
    tallies.unshift(tally(matching, nodes, "nodes"));
    rows.replaceChildren();
    drawn = 0;
    drawMore();
  }
  byId("matches").textContent = words.length ? tallies.join(", ") : "";
}

byId("controls").hidden = false;
byId("filter").addEventListener("input", applyFilter);
byId("more")?.addEventListener("click", drawMore);
applyFilter();
