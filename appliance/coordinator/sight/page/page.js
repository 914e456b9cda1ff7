// Asks /api/v2/pipeline once a second and shows the answer. All text goes in as text nodes, never as markup.
"use strict";

const REFRESH_MS = 1000;
const ANSWER_LIMIT_MS = 5000;
const FULL_SHARE = 0.8;
const CHART_MARGIN = { left: 62, right: 8, top: 8, bottom: 20 };
const CHART_SPANS_MS = [60e3, 120e3, 240e3, 600e3];
const CHART_STEPS_MS = [0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 900, 1800, 3600, 10800, 21600, 86400]
  .map((seconds) => seconds * 1000);
const CHART_LINES = 4;

const byId = (id) => document.getElementById(id);
const rows = new Map(); // By changefeed. They are kept, so that focus and clicks survive a refresh.
let pipeline = null;
let lastRequest = 0;
let timer = null;

/** @returns {HTMLElement} */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** @returns {SVGElement} */
function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.textContent = text;
  return made;
}

/** Leaves equal text alone, so that it can be selected and copied. */
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @param {number} ms */
function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  const pair = (large, largeUnit, small, smallUnit) =>
    `${Math.floor(large)} ${largeUnit}` + (small >= 1 ? ` ${Math.floor(small)} ${smallUnit}` : "");
  if (seconds < 1) return `${Math.round(ms)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 3600) return pair(seconds / 60, "min", seconds % 60, "s");
  if (seconds < 86400) return pair(seconds / 3600, "h", (seconds / 60) % 60, "min");
  return pair(seconds / 86400, "d", (seconds / 3600) % 24, "h");
}

/** @param {number} value */
function count(value) {
  if (value >= 1e6) return `${(value / 1e6).toFixed(1)}M`;
  if (value >= 1e4) return `${(value / 1e3).toFixed(1)}k`;
  return value.toFixed(value > 0 && value < 1 ? 1 : 0);
}

const percent = (share) => `${Math.round(share * 100)}%`;
const plural = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const verdictOf = (feed) => feed.verdict.replace("_", " ");

/** @returns {[string, string]} The figure and its unit. */
function rateOf(stage) {
  if (stage.unit !== "bytes") return [count(stage.per_second), `${stage.unit}/s`];
  const units = ["B", "KiB", "MiB", "GiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(stage.per_second, 1)) / 10), units.length - 1);
  return [(stage.per_second / 1024 ** power).toFixed(power === 0 ? 0 : 1), `${units[power]}/s`];
}

function barOf(fill) {
  const level = element("div", "");
  level.style.width = percent(fill ?? 0);
  const bar = element("div", "bar", level);
  bar.classList.toggle("unused", fill === null);
  bar.classList.toggle("full", fill >= FULL_SHARE);
  return bar;
}

function stageCard(stage, chosen) {
  const isBottleneck = chosen?.stage === stage.name;
  const [figure, unit] = rateOf(stage);
  const note = stage.fill === null
    ? plural(pipeline.streams, "binlog stream")
    : `${percent(stage.fill)} ${stage.fill_of}`;
  return element("li", `stage panel ${isBottleneck ? `bottleneck ${chosen.severity}` : ""}`,
    element("h3", "", stage.name, element("span", "", isBottleneck ? "bottleneck" : "")),
    element("div", "rate", figure, " ", element("small", "", unit)),
    barOf(stage.fill),
    element("div", "quiet", note));
}

function showHeader() {
  const feeds = pipeline.changefeeds;
  const problems = feeds.filter((feed) => feed.severity === "problem").length;
  const overall = byId("overall");
  overall.hidden = feeds.length === 0;
  overall.className = `badge ${problems > 0 ? "problem" : "ok"}`;
  setText(overall, problems > 0 ? `${problems} of ${feeds.length} in trouble` : "no trouble");
  setText(byId("facts"), [plural(feeds.length, "changefeed"), plural(pipeline.restarts, "restart"),
    `version ${pipeline.version}`, new Date(pipeline.time_ms).toLocaleTimeString()].join(" · "));
  document.title = problems > 0 ? `(${problems}) ringfeed` : "ringfeed";
}

function showDiagnosis(feed) {
  byId("diagnosis").className = `panel ${feed.severity}`;
  setText(byId("chosen-id"), feed.id);
  setText(byId("verdict"), verdictOf(feed));
  setText(byId("summary"), feed.summary);
  byId("evidence").replaceChildren(...feed.evidence.map((line) => element("li", "", line)));
  byId("advice").hidden = feed.verdict === "healthy";
  setText(byId("next-step"), feed.next_step);
  const states = Object.entries(feed.tables ?? {}).map(([state, tables]) => `${tables} ${state}`);
  setText(byId("tables"), states.length > 0 ? `Tables: ${states.join(" · ")}` : "");
  setText(byId("checkpoint-lag"), duration(feed.checkpoint_lag_ms));
  setText(byId("resolved-lag"), duration(feed.resolved_lag_ms));
}

/** Maps an age and a lag onto the chart, with round figures at its lines. */
function scaleFor(chart, history) {
  const { width, height } = chart.getBoundingClientRect();
  const { left, right, top, bottom } = CHART_MARGIN;
  const oldestMs = pipeline.time_ms - (history.time_ms[0] ?? pipeline.time_ms);
  const spanMs = CHART_SPANS_MS.find((span) => span >= oldestMs) ?? CHART_SPANS_MS.at(-1);
  const leastStepMs = Math.max(0, ...history.checkpoint_lag_ms) / CHART_LINES;
  const dayMs = CHART_STEPS_MS.at(-1);
  const stepMs = CHART_STEPS_MS.find((step) => step >= leastStepMs) ?? Math.ceil(leastStepMs / dayMs) * dayMs;
  return {
    spanMs,
    stepMs,
    x: (ageMs) => width - right - Math.min(ageMs / spanMs, 1) * (width - left - right),
    y: (lagMs) => height - bottom - (lagMs / (stepMs * CHART_LINES)) * (height - top - bottom),
  };
}

function axesOf({ spanMs, stepMs, x, y }) {
  const shapes = [];
  for (let line = 0; line <= CHART_LINES; line++) {
    const level = y(line * stepMs);
    shapes.push(shape("line", { x1: x(spanMs), x2: x(0), y1: level, y2: level }));
    shapes.push(shape("text", { x: x(spanMs) - 8, y: level + 4, "text-anchor": "end" },
      line === 0 ? "0" : duration(line * stepMs).replace(".0", "")));
  }
  for (const [ageMs, anchor] of [[spanMs, "start"], [spanMs / 2, "middle"], [0, "end"]]) {
    shapes.push(shape("text", { x: x(ageMs), y: y(0) + 16, "text-anchor": anchor },
      ageMs === 0 ? "now" : `${duration(ageMs).replace(".0", "")} ago`));
  }
  return shapes;
}

function curveOf({ x, y }, times, lags, className) {
  if (times.length === 0) return [];
  const points = times.map((time, i) => [x(pipeline.time_ms - time), y(lags[i])]);
  const floor = [[points.at(-1)[0], y(0)], [points[0][0], y(0)]];
  return [shape("polygon", { class: className, points: [...points, ...floor].join(" ") }),
    shape("polyline", { class: className, points: points.join(" ") })];
}

function showChart(history) {
  const chart = byId("chart");
  const scale = scaleFor(chart, history);
  chart.replaceChildren(...axesOf(scale),
    ...curveOf(scale, history.time_ms, history.checkpoint_lag_ms, "checkpoint"),
    ...curveOf(scale, history.time_ms, history.resolved_lag_ms, "resolved"));
}

function newRow(id) {
  const numbers = Array.from({ length: 5 }, () => element("td", "number"));
  const row = element("tr", "", element("td", "", element("button", "", id)),
    element("td", "", element("span", "badge")), element("td", ""), ...numbers, element("td", ""));
  row.addEventListener("click", () => { location.hash = id; });
  rows.set(id, row);
  return row;
}

function rowOf(feed, chosen) {
  const row = rows.get(feed.id) ?? newRow(feed.id);
  const [, verdict, ...cells] = row.cells;
  const texts = [feed.state, duration(feed.checkpoint_lag_ms), duration(feed.resolved_lag_ms),
    count(feed.rows_per_second), percent(feed.quota_fill), percent(feed.worker_busy_ratio),
    feed.slowest_table ?? ""];
  row.className = `${feed.severity} ${feed === chosen ? "chosen" : ""}`;
  setText(verdict.firstChild, verdictOf(feed));
  cells.forEach((cell, i) => setText(cell, texts[i]));
  return row;
}

function showChangefeeds(chosen) {
  const wanted = byId("filter").value.trim().toLowerCase();
  const matches = (feed) => `${feed.id} ${verdictOf(feed)} ${feed.state}`.toLowerCase().includes(wanted);
  const shown = pipeline.changefeeds.filter(matches).map((feed) => rowOf(feed, chosen));
  const body = byId("changefeeds");
  if (shown.length !== body.rows.length || shown.some((row, i) => row !== body.rows[i])) {
    body.replaceChildren(...shown);
  }
  byId("none").hidden = shown.length > 0;
  setText(byId("none"), pipeline.changefeeds.length > 0
    ? "No changefeed matches."
    : "There is none yet. Add one with: ringfeed changefeed create");
}

function show() {
  if (pipeline === null) return;
  const chosen = pipeline.changefeeds.find((feed) => feed.id === pipeline.history?.id);
  byId("view").hidden = false;
  byId("detail").hidden = chosen === undefined;
  showHeader();
  byId("stages").replaceChildren(...pipeline.stages.map((stage) => stageCard(stage, chosen)));
  showChangefeeds(chosen);
  if (chosen !== undefined) {
    showDiagnosis(chosen);
    showChart(pipeline.history);
  }
}

/** Old figures must not pass for live ones. */
function showTrouble(text) {
  byId("trouble").hidden = text === "";
  setText(byId("trouble"), text);
  byId("view").classList.toggle("stale", text !== "");
}

function askForToken() {
  showTrouble(sessionStorage.getItem("token") === null ? "" : "That is not the token.");
  sessionStorage.removeItem("token");
  pipeline = null;
  byId("view").hidden = true;
  byId("login").hidden = false;
  byId("token").focus();
}

/** @returns {Promise<object|null>} Null if it needs a token. */
async function fetchPipeline() {
  const token = sessionStorage.getItem("token");
  const answer = await fetch(`api/v2/pipeline?history=${encodeURIComponent(location.hash.slice(1))}`, {
    headers: token === null ? {} : { Authorization: `Bearer ${token}` },
    cache: "no-store",
    signal: AbortSignal.timeout(ANSWER_LIMIT_MS),
  });
  if (answer.status === 401) return null;
  if (!answer.ok) throw new Error(`status ${answer.status}`);
  return answer.json();
}

async function refresh() {
  const request = ++lastRequest;
  clearTimeout(timer);
  const answer = await fetchPipeline().catch((error) => error);
  if (request !== lastRequest) return;
  if (answer === null) {
    askForToken();
    return;
  }
  timer = setTimeout(refresh, REFRESH_MS);
  if (answer instanceof Error) {
    showTrouble(`The appliance does not answer (${answer.message}). Trying again.`);
    return;
  }
  pipeline = answer;
  showTrouble("");
  show();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  // A header cannot carry other characters, and no token has them.
  sessionStorage.setItem("token", byId("token").value.trim().replace(/[^ -~]/g, "?"));
  byId("token").value = "";
  byId("login").hidden = true;
  refresh();
});
byId("filter").addEventListener("input", show);
window.addEventListener("resize", show);
window.addEventListener("hashchange", refresh);
refresh();
