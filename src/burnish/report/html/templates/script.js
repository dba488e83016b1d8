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

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  for (let part = target; part; part = part.parentElement) if (part.matches("details")) part.open = true;
  return target;
}

for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.onclick = (event) => {
    const target = reveal(link.hash);
    if (window === top) return;  // the browser follows the link, so Back returns to this place
    event.preventDefault();  // in a notebook's frame, it would load the notebook's own address
    scrollBy(0, target.getBoundingClientRect().top - 72);
  };
}
reveal(location.hash);
onbeforeprint = () => document.querySelectorAll(".prompt:not(.step) .long").forEach((part) => (part.open = true));

for (const button of document.querySelectorAll("[data-copy]")) {
  const label = button.textContent;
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
    setTimeout(() => (button.textContent = label), 1500);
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
const remark = (text) => (text ? make("p", "note text clip", text) : null);
const percent = (score) => `${(score * 100).toFixed(1)}%`;
const folded = (text) => text.toLowerCase().replace(/\s+/g, " ");

const thumbnails = Object.assign({}, ...[...document.querySelectorAll(".images")].map((each) => JSON.parse(each.textContent)));
function withImages(element) {
  const pieces = element.textContent.split(/(image:[0-9a-f]+)/);
  element.replaceChildren(...pieces.map((piece) =>
    Object.hasOwn(thumbnails, piece) ? Object.assign(new Image(), { src: thumbnails[piece], alt: "The row's image" }) : piece));
  return element;
}
document.querySelectorAll(".input").forEach(withImages);

// Each of several answers, with its own score and remark. Results of 0.1.0 have only the first one's remark.
function samples({ outputs, feedback, groups = [], sample_scores = [], sample_feedback = [feedback] }) {
  const cards = outputs.map((output, place) => {
    const score = place in sample_scores ? percent(sample_scores[place]) : "";
    const said = [score, sample_feedback[place]].filter(Boolean).join(" · ");
    return make("div", "sample", passage(output), remark(said && `This answer: ${said}`));
  });
  if (!groups.length) return cards;
  const meanings = [...new Set(groups)].map((group) => cards.filter((_, place) => groups[place] === group));
  return meanings.sort((a, b) => b.length - a.length).map(([first, ...rest]) =>
    make("div", "meaning", first, rest.length > 0 &&
      make("details", "", make("summary", "note", `${rest.length} more with this meaning`), ...rest)));
}

function calls(steps) {
  const cards = steps.map(({ uses, given, reply }, place) => make("div", "sample",
    make("p", "label", `Call ${place + 1}`, make("b", "", uses.join(", "))),
    remark(given && `Given: ${given}`),
    passage(reply)));
  return make("details", "calls", make("summary", "note", `${steps.length} call${steps.length > 1 ? "s" : ""} to the model`), ...cards);
}

function side(name, answered, rightOrWrong) {
  const { score, answer, feedback, entropy, outputs, steps } = answered;
  const several = outputs.length > 1;
  const mark = score == null ? make("b", "", "not scored")
    : rightOrWrong ? make("b", score ? "good" : "bad", score ? "✓ right" : "✗ wrong")
    : make("b", "", percent(score));
  const read = answer != null && answer !== outputs[0]?.trim() && `Read as: ${answer}`;
  return make("div", "side",
    make("p", "label", name, mark,
      several && make("span", "", `mean of ${outputs.length}`),
      entropy != null && make("span", "", `variety ${entropy.toFixed(2)}`)),
    ...(several ? samples(answered) : [...outputs.map(passage), remark(rightOrWrong && score === 1 ? read : feedback)]),
    steps && calls(steps));
}

function textOf({ row, kind, input, target, before, after }) {
  const said = [before, after].flatMap(({ outputs, answer, feedback, sample_feedback = [], steps = [] }) =>
    [...outputs, answer, feedback, ...sample_feedback, ...steps.flatMap(({ given, reply }) => [given, reply])]);
  return folded([`row ${row}`, kind, input, target != null ? `expected: ${target}` : "", ...said].join("\n"));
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
  let chosen = 0, wanted = "", found = [];

  const card = (pair) => make("div", "card row",
    make("div", "asked",
      make("p", "label", `Row ${pair.row}`, !single && make("span", `tag ${TONES[pair.kind] ?? ""}`, pair.kind)),
      withImages(passage(pair.input)),
      pair.target != null && make("p", "note text clip", "Expected: ", make("b", "", pair.target))),
    side("Original", pair.before, rightOrWrong),
    !single && side("New prompt", pair.after, rightOrWrong));

  // The status names the filter, since a printed page has no buttons.
  function extend(rows) {
    const cards = found.slice(list.children.length, list.children.length + rows).map(card);
    list.append(...cards);
    // A match must not be hidden inside a row.
    for (const part of wanted ? list.querySelectorAll("details") : []) part.open ||= folded(part.textContent).includes(wanted);
    more.hidden = list.children.length === found.length;
    const filter = `${views[chosen][0]} rows${wanted && ` with “${wanted}”`}`;
    status.textContent = `${filter}: ${found.length ? `${count(list.children.length)} of ${count(found.length)} shown` : "none"}.`;
    return cards;
  }
  function refill() {
    const matches = new Set(wanted ? pairs.filter((pair) => (pair.text ??= textOf(pair)).includes(wanted)) : pairs);
    views.forEach(([, rows], place) => {
      const matching = rows.filter((pair) => matches.has(pair));
      buttons[place].lastChild.textContent = count(matching.length);
      buttons[place].setAttribute("aria-pressed", place === chosen);
      if (place === chosen) found = matching;
    });
    list.replaceChildren();
    extend(FIRST_ROWS);
  }

  const buttons = views.map(([name], place) => {
    const button = make("button", "", `${name} `, make("b", TONES[name] ?? ""));
    button.onclick = () => {
      chosen = place;
      refill();
    };
    return button;
  });
  section.querySelector(".kinds").append(...buttons);
  search.oninput = () => {
    wanted = folded(search.value).trim();
    if (wanted) chosen = views.length - 1;  // a search looks at all rows, and a filter can then narrow it
    refill();
  };
  more.onclick = () => {
    const [first] = extend(MORE_ROWS);
    first.tabIndex = -1;
    first.focus({ preventScroll: true });
  };
  refill();
}

document.querySelectorAll(".rows").forEach(showRows);
