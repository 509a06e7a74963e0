// The list of nodes. Text reaches the page only as text nodes, and only a page of nodes is drawn at a time.
const PAGE = 100;
const SLOWER = 0.1, SLOWEST = 1;  // seconds to connect

const index = JSON.parse(byId("index").textContent);
const rows = document.querySelector("#nodes tbody");
const profiles = index.profiles.map(([state, cells, findings]) => ({
  state, cells, findings,
  text: [state, ...cells, ...findings.flatMap((number) => index.findings[number].slice(1).flat())]
    .join(" ").toLowerCase(),
}));
const nodes = index.nodes.map(([name, profile, seconds], position) => (
  { name, key: name.toLowerCase(), profile: profiles[profile], seconds, position, lines: [] }
));
const opened = new Set(history.state?.opened);  // by position
let matching = nodes, drawn = 0;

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

// A node keeps its rows, so that one that is open stays open while the filter changes.
function linesOf(node) {
  if (node.lines.length) return node.lines;
  const button = element("button", "open", node.name);
  const cells = node.profile.cells.map((word, column) => cell(word, node.seconds[column], index.unused[column]));
  cells.forEach((each, column) => { each.dataset.label = index.hosts[column]; });
  const line = element("tr", "", element("th", "", button), element("td", "", badge(node.profile.state)), ...cells);
  node.lines = [line];
  button.addEventListener("click", () => {
    if (!opened.delete(node.position)) opened.add(node.position);
    history.replaceState({ opened: [...opened] }, "");
    showDetail(node, button);
  });
  showDetail(node, button);
  return node.lines;
}

async function showDetail(node, button) {
  button.ariaExpanded = String(opened.has(node.position));
  if (!opened.has(node.position)) return node.lines.splice(1)[0]?.remove();
  const [line] = node.lines, place = element("td", "");
  place.colSpan = line.children.length;
  node.lines.push(element("tr", "detail", place));
  line.after(node.lines[1]);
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
  if (log.length) parts.push(Object.assign(element("pre", "", log.join("\n")), { tabIndex: 0 }));
  return parts;
}

function drawMore() {
  rows.append(...matching.slice(drawn, drawn + PAGE).flatMap(linesOf));
  drawn += PAGE;
  byId("more").hidden = drawn >= matching.length;
  byId("more").textContent = `Show more (${(matching.length - drawn).toLocaleString("en")} left)`;
}

function drawNodes(chosen) {
  matching = chosen;
  drawn = 0;
  rows.replaceChildren();
  drawMore();
}

byId("more")?.addEventListener("click", () => {
  const firstNew = matching[drawn];
  drawMore();
  firstNew.lines[0].querySelector("button").focus();
});
