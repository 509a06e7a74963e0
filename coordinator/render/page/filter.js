// The filter. Its text lives in the address, so that links, Back and a reload all keep it.
const STATES = ["failed", "untested", "warning", "ok"];
const PREFIX = "#filter=";
const names = new Set(nodes.map((node) => node.key));
const hosts = index.hosts.map((host) => host.toLowerCase());
const holders = new Map();  // by a node's own address
for (const [name, held] of Object.entries(index.own)) {
  for (const address of held.split(" ")) (holders.get(address) ?? holders.set(address, new Set()).get(address)).add(name);
}
const findings = [...document.querySelectorAll("[data-finding]")].map((place) => (
  { place, number: Number(place.dataset.finding), text: place.textContent.toLowerCase() }
));
const onNodes = new Set(profiles.flatMap((profile) => profile.findings));

// A set such as r[1-2]n[01-16,20] is matched, never expanded. As in Slurm, n[01-16] does not hold n1.
function inSet(pattern) {
  const parts = pattern.split(/\[([\d,-]+)\]/);
  const shape = new RegExp(`^${parts.map((part, at) => at % 2 ? "(\\d+)" : part.replace(/\W/g, "\\$&")).join("")}$`);
  const ranges = parts.filter((_, at) => at % 2).map((part) => part.split(",").map((range) => range.split("-")));
  const within = (digits, number) => ([low, high = low]) => (
    number >= low && number <= high && digits === String(number).padStart(low.length, "0")
  );
  return (node) => shape.exec(node.key)?.slice(1).every((digits, at) => ranges[at].some(within(digits, Number(digits))));
}

// Nodes that are named add up, and so do states. Every other word narrows the choice.
function choose(words) {
  const named = [], states = [], others = [], remarks = [];
  for (const word of words) {
    const column = hosts.indexOf(word), [, number] = word.match(/^finding:(\d+)$/) ?? [];
    if (names.has(word)) named.push((node) => node.key === word);
    else if (STATES.includes(word)) states.push((node) => node.profile.state === word);
    else if (number) others.push((node) => node.profile.findings.includes(number - 1));
    else if (column >= 0) {
      const fails = ({ cells }) => !["ok", "-", "untested"].includes(cells[column]);
      const anyFails = profiles.some(fails);
      others.push((node) => anyFails ? fails(node.profile) : node.profile.cells[column] === "ok");
      remarks.push(`${anyFails ? "fail to reach" : "reach"} ${word}`);
    }
    else if (holders.has(word)) named.push((node) => holders.get(word).has(node.name));
    else if (word.includes("[")) named.push(inSet(word));
    else if (/^\d+(\.\d+){3}$/.test(word)) named.push(() => false);
    else others.push((node) => node.key.includes(word) || node.profile.text.includes(word));
  }
  const anyOf = (tests, node) => !tests.length || tests.some((test) => test(node));
  return [nodes.filter((node) => anyOf(named, node) && anyOf(states, node) && others.every((test) => test(node))), remarks];
}

function applyFilter() {
  const typed = byId("filter").value.trim();
  const words = typed.toLowerCase().replace(/\[[^\]]*\]/g, (ranges) => ranges.replace(/\s/g, ""))
    .match(/(?:\[[^\]]*\]|[^\s,])+/g) ?? [];
  const [chosen, remarks] = choose(words);
  const theirs = new Set([...new Set(chosen.map((node) => node.profile))].flatMap((profile) => profile.findings));
  for (const { place, number, text } of findings) {
    const byNodes = onNodes.has(number) ? theirs.has(number) : chosen.length > 0;  // or it is about the whole run
    place.hidden = !byNodes && (chosen.length > 0 || !words.every((word) => text.includes(word)));
  }
  const shown = findings.filter(({ place }) => !place.hidden);
  for (const section of document.querySelectorAll("section")) {
    const items = [...section.querySelectorAll("[data-finding]")];
    const emptied = items.length > 0 && items.every((item) => item.hidden);
    section.hidden = words.length > 0 && (emptied || section.classList.contains("overview"));
  }
  const tally = (part, whole, noun) => `${part.length.toLocaleString("en")} of ${whole.length.toLocaleString("en")} ${noun}`;
  const tallies = [tally(shown, findings, "findings")];
  if (rows) {
    tallies.unshift([tally(chosen, nodes, "nodes"), remarks.join(" and ")].join(" ").trim());
    drawNodes(chosen);
  }
  byId("matches").textContent = words.length ? tallies.join(", ") : "";
  byId("filtered").hidden = !words.length;
  byId("filtered").textContent = `This is part of the report, filtered by "${typed}": ${tallies.join(", ")}.`;
}

function readAddress() {
  byId("filter").value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? "";
  applyFilter();
}

byId("controls").hidden = false;
new ResizeObserver(() => {  // or the bar would cover what has the focus
  document.documentElement.style.scrollPaddingTop = `${byId("controls").offsetHeight + 8}px`;
}).observe(byId("controls"));
byId("filter").addEventListener("input", () => {
  applyFilter();
  history.replaceState(history.state, "", PREFIX + encodeURIComponent(byId("filter").value));
});
document.addEventListener("click", (event) => {
  const link = event.target.closest(`a[href^="${PREFIX}"]`);
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState({ opened: [...opened] }, "", link.hash);
  readAddress();
  document.querySelector("#each-node h2").focus();
  byId("each-node").scrollIntoView();
});
addEventListener("popstate", readAddress);
readAddress();
