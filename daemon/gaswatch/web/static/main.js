// Holds what the server has said, and shows the page that the address names.

import { showDemo } from "./demo.js";
import { openDetector, showDetector } from "./detector.js";
import { $, draw, status, write } from "./dom.js";
import { stayConnected } from "./link.js";
import { showOverview } from "./overview.js";
import { count, isRaised, moment, unheard } from "./words.js";

const verdicts = new Map();
let latest = { detail: null, broker_problem: null, overflowed: false, demo: null };
let serverLost = false;
let liveAt = null;
let shown = "";

const follow = stayConnected(
  (update, isFirst) => {
    if (isFirst) verdicts.clear();
    for (const [name, verdict] of update.changed) verdicts.set(name, verdict);
    for (const name of update.gone) verdicts.delete(name);
    latest = update;
    serverLost = false;
    if (!update.broker_problem) liveAt = Date.now();
    render();
  },
  () => {
    serverLost = true;
    render();
  },
);

function render() {
  const lost = serverLost || latest.broker_problem !== null;
  const fleet = [...verdicts]
    .map(([name, verdict]) => ({ name, verdict: lost ? unheard(verdict) : verdict }))
    .sort((a, b) => a.verdict.rank - b.verdict.rank || byName(a.name, b.name));
  showConnection(lost);
  showAlarmsElsewhere(fleet, lost);
  showDemo(latest.demo);
  $("overview").hidden = Boolean(shown);
  $("detector").hidden = !shown;
  if (!shown) return showOverview(fleet, lost, latest.overflowed);
  const detail = latest.detail?.name === shown ? latest.detail : null;
  const verdict = fleet.find(({ name }) => name === shown)?.verdict;
  showDetector(detail && lost ? { ...detail, state: null, faults: [] } : detail, verdict);
}

const byName = new Intl.Collator("en", { numeric: true }).compare;

function showConnection(lost) {
  document.body.classList.toggle("is-lost", lost);
  draw($("connection"), lost, () => [
    lost ? status("down", "Not live") : status("clear", "Connected"),
  ]);
  $("lost").hidden = !lost;
  if (!lost) return;
  const [headline, advice, cause] = $("lost").children;
  const since = liveAt ? `since ${moment(liveAt)}` : "yet";
  write(headline, `No connection to the ${serverLost ? "dashboard" : "broker"}`);
  write(advice, `Nothing has been heard ${since}, so the air is not known. Trying again.`);
  write(
    cause,
    serverLost
      ? "Check the network, and that gaswatch web runs."
      : `Cause: ${latest.broker_problem}`,
  );
}

function showAlarmsElsewhere(fleet, lost) {
  const raised = fleet.filter(({ verdict }) => isRaised(verdict.air));
  const [other, ...more] = raised.filter(({ name }) => name !== shown);
  const strip = $("elsewhere");
  strip.hidden = !(shown && other);
  if (other) {
    strip.dataset.tone = other.verdict.air;
    const rest = more.length ? `, and ${count(more.length, "more detector")}` : "";
    write(strip, `${other.name}: ${other.verdict.air_text}${rest}\u00a0›`);
  }
  const worst = fleet[0]?.verdict;
  const news = worst && worst.air !== "clear" && `⚠ ${worst.air_text}`;
  document.title = [lost ? "⚠ Not live" : news, shown, "gaswatch"].filter(Boolean).join(" · ");
}

function route() {
  shown = new URLSearchParams(location.hash.slice(1)).get("detector")?.slice(0, 256) ?? "";
  follow(shown);
  openDetector(shown);
  scrollTo(0, 0);
}

addEventListener("hashchange", () => {
  route();
  render();
});
route();
