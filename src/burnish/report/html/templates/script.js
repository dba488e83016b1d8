"use strict";
// Text reaches the page only as text nodes: nothing here parses a string as HTML.
const FIRST_ROWS = 6, MORE_ROWS = 50;
const root = document.documentElement;
const count = (number) => number.toLocaleString("en");
root.classList.add("live");

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

document.getElementById("theme").onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
};

// In a notebook's frame, following "#part" would load the notebook's own address.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.onclick = (event) => {
    event.preventDefault();
    const target = document.getElementById(link.getAttribute("href").slice(1));
    for (let part = target; part; part = part.parentElement) if (part.matches("details")) part.open = true;
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    scrollBy(0, target.getBoundingClientRect().top - 72);
  };
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.onclick = async () => {
    const text = JSON.parse(button.dataset.copy);
    let copied = true;
    try {
      await navigator.clipboard.writeText(text);
    } catch {  // frames and plain http have no clipboard API
      document.oncopy = (event) => {
        event.clipboardData.setData("text/plain", text);
        event.preventDefault();
      };
      copied = document.execCommand("copy");
      document.oncopy = null;
    }
    button.textContent = copied ? "Copied" : "Cannot copy";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}

function kindOf({ before, after }, rightOrWrong, single) {
  if (before.score == null || after.score == null) return "Not scored";
  if (after.score > before.score) return rightOrWrong ? "Fixed" : "Better";
  if (after.score < before.score) return rightOrWrong ? "Broken" : "Worse";
  if (!rightOrWrong) return "Same score";
  return single ? (after.score ? "Right" : "Wrong") : after.score ? "Still right" : "Still wrong";
}

const TONES = { Fixed: "good", Better: "good", Broken: "bad", Worse: "bad" };
const KINDS = [...Object.keys(TONES), "Still wrong", "Still right", "Wrong", "Right", "Same score", "Not scored"];
const passage = (text) => make("p", text.trim() ? "text clip" : "note", text.trim() ? text : "(empty)");

function answers({ outputs, groups = [] }) {
  if (outputs.length < 2 || !groups.length) return outputs.map(passage);
  const meanings = [...new Set(groups)].map((group) => outputs.filter((_, place) => groups[place] === group));
  return meanings.sort((a, b) => b.length - a.length).map(([first, ...rest], place) =>
    make("div", `meaning s${place % 8}`, passage(first), rest.length > 0 &&
      make("details", "", make("summary", "note", `${rest.length} more with this meaning`), ...rest.map(passage))));
}

function side(name, answered, rightOrWrong) {
  const { score, answer, feedback, entropy, outputs } = answered;
  const mark = score == null ? make("b", "", "not scored")
    : rightOrWrong ? make("b", score ? "good" : "bad", score ? "✓ right" : "✗ wrong")
    : make("b", "", `${(score * 100).toFixed(1)}%`);
  const read = answer != null && answer !== outputs[0]?.trim() && `Read as: ${answer}`;
  const remark = rightOrWrong && score === 1 ? read : feedback;
  return make("div", "side",
    make("p", "label", name, mark, entropy != null && make("span", "", `entropy ${entropy.toFixed(2)}`)),
    ...answers(answered),
    remark ? make("p", "note text clip", remark) : null);
}

function showRows(section) {
  const { pairs } = JSON.parse(section.querySelector("script").textContent);
  const [list, search, status, more] = [".list", "input", "[role=status]", ".more"].map((part) => section.querySelector(part));
  const single = "single" in section.dataset;
  const rightOrWrong = pairs.every(({ before, after }) =>
    [before, after].every(({ score, outputs }) => score == null || (outputs.length === 1 && (score === 0 || score === 1))));
  for (const pair of pairs) pair.kind = kindOf(pair, rightOrWrong, single);
  pairs.sort((a, b) => a.row - b.row);
  // By turns, so that the first few rows show the harm as well as the good.
  const [gains, losses] = ["good", "bad"].map((tone) => pairs.filter((pair) => TONES[pair.kind] === tone));
  const views = [
    ["Changed", pairs.flatMap((_, place) => [gains[place], losses[place]]).filter(Boolean)],
    ...KINDS.map((kind) => [kind, pairs.filter((pair) => pair.kind === kind)]),
    ["All", pairs],
  ].filter(([name, rows]) => name === "All" || (rows.length && !(single && name === "Same score")));
  let chosen = views[0][1], found = [];

  const textOf = (pair) => (pair.text ??=
    [`row ${pair.row}`, pair.input, pair.target, ...pair.before.outputs, ...pair.after.outputs].join("\n").toLowerCase());
  const card = (pair) => make("div", "card row",
    make("div", "asked",
      make("p", "label", `Row ${pair.row}`, !single && make("span", `tag ${TONES[pair.kind] ?? ""}`, pair.kind)),
      passage(pair.input),
      pair.target != null && make("p", "note text clip", "Expected: ", make("b", "", pair.target))),
    side("Original", pair.before, rightOrWrong),
    !single && side("New prompt", pair.after, rightOrWrong));

  function extend(rows) {
    const cards = found.slice(list.children.length, list.children.length + rows).map(card);
    list.append(...cards);
    more.hidden = list.children.length === found.length;
    status.textContent = found.length ? `${count(list.children.length)} of ${count(found.length)} shown` : "No row matches.";
    return cards;
  }
  function refill() {
    const wanted = search.value.trim().toLowerCase();
    found = wanted ? chosen.filter((pair) => textOf(pair).includes(wanted)) : chosen;
    list.replaceChildren();
    extend(FIRST_ROWS);
  }

  const buttons = views.map(([name, rows], place) => {
    const button = make("button", "", `${name} `, make("b", TONES[name] ?? "", count(rows.length)));
    button.setAttribute("aria-pressed", place === 0);
    button.onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      chosen = rows;
      refill();
    };
    return button;
  });
  section.querySelector(".kinds").append(...buttons);
  search.oninput = refill;
  more.onclick = () => {
    const [first] = extend(MORE_ROWS);
    first.tabIndex = -1;
    first.focus({ preventScroll: true });
  };
  refill();
}

document.querySelectorAll(".rows").forEach(showRows);
