// The whole fleet at a glance: its air, and its health.

import { $, answer, draw, element, status } from "./dom.js";
import { count, healthTone, isRaised, number, ppmText } from "./words.js";

const FILTER_FROM = 10;
const MOST_NAMED = 3;

const items = new Map();

$("filter").addEventListener("input", applyFilter);

/** `fleet` is sorted, worst first. */
export function showOverview(fleet, lost, overflowed) {
  answer($("fleet-air"), "Air", ...airAnswer(fleet, overflowed));
  answer($("fleet-health"), "Detectors", ...healthAnswer(fleet, lost, overflowed));
  $("empty").hidden = lost || fleet.length > 0;
  $("filter").hidden = fleet.length < FILTER_FROM && !$("filter").value;
  showRows(fleet);
}

function names(detectors) {
  const named = detectors
    .slice(0, MOST_NAMED)
    .map(({ name }) => name)
    .join(", ");
  const more = detectors.length - MOST_NAMED;
  return more > 0 ? `${named} and ${number(more)} more` : named;
}

function airAnswer(fleet, overflowed) {
  const where = (test) => fleet.filter(({ verdict }) => test(verdict));
  const unknown = where(({ air }) => air === "unknown");
  const doubt = unknown.length && `Not known at ${names(unknown)}.`;
  const gassy = where(({ air }) => isRaised(air) || air === "gas");
  if (gassy.length) {
    const { air, air_text } = gassy[0].verdict;
    const same = gassy.filter(({ verdict }) => verdict.air_text === air_text);
    const others = gassy.filter(({ verdict }) => verdict.air_text !== air_text);
    const also = others.length && `Gas also at ${names(others)}.`;
    return [air, air_text, [[`At ${names(same)}.`, also, doubt].filter(Boolean).join(" ")]];
  }
  if (unknown.length === fleet.length)
    return ["unknown", "Not known", ["Nothing vouches for the air."]];
  if (unknown.length || overflowed) {
    const clear = `No gas at ${count(fleet.length - unknown.length, "other detector")}.`;
    return [
      "unknown",
      "Not known everywhere",
      [`${doubt || "Some detectors are left out."} ${clear}`],
    ];
  }
  return ["clear", "No gas detected", [`At ${fleet.length > 1 ? "any detector" : fleet[0].name}.`]];
}

function healthAnswer(fleet, lost, overflowed) {
  if (lost) return ["unknown", "Not known", ["There is no connection."]];
  if (!fleet.length) return ["unknown", "None found", ["Listening for detectors."]];
  const ailing = fleet.filter(({ verdict }) => verdict.health !== "ok");
  const crowd = overflowed && "The broker has more detectors than can be shown.";
  if (!ailing.length && !crowd) {
    const headline = fleet.length > 1 ? `All ${number(fleet.length)} working` : "Working";
    return ["clear", headline, ["Reporting, with no faults."]];
  }
  const tones = ailing.map(({ verdict }) => healthTone(verdict.health));
  const tone = ["down", "fault", "unknown", "warming"].find((it) => tones.includes(it)) ?? "fault";
  const groups = new Map();
  for (const detector of ailing) {
    const [label] = detector.verdict.health_text.split(",");
    (groups.get(label) ?? groups.set(label, []).get(label)).push(detector);
  }
  const listing = [...groups].map(([label, group]) => `${label}: ${names(group)}.`).join(" ");
  const working = `${number(fleet.length - ailing.length)} of ${number(fleet.length)} fully working`;
  return [tone, fleet.length > 1 ? working : fleet[0].verdict.health_text, [listing, crowd]];
}

function showRows(fleet) {
  const present = new Set(fleet.map(({ name }) => name));
  for (const [name, item] of items) {
    if (!present.has(name)) {
      item.remove();
      items.delete(name);
    }
  }
  // Rows stay in place where they can, so that a tap or the keyboard's focus is not lost.
  let next = $("rows").firstChild;
  for (const { name, verdict } of fleet) {
    if (!items.has(name)) {
      const href = `#${new URLSearchParams({ detector: name })}`;
      const parts = [
        element("b", {}, name),
        element("span", { class: "air" }),
        element("span", { class: "figures" }),
        element("span", { class: "health" }),
      ];
      items.set(name, element("li", {}, element("a", { class: "row", href }, ...parts)));
    }
    const item = items.get(name);
    fillRow(item.firstChild, verdict);
    if (item === next) next = next.nextSibling;
    else $("rows").insertBefore(item, next);
  }
  applyFilter();
}

function fillRow(row, verdict) {
  if (row.verdict === verdict) return;
  row.verdict = verdict;
  const [, air, figures, health] = row.children;
  row.dataset.tone = verdict.air;
  draw(air, verdict.air_text, () => [status(verdict.air, verdict.air_text)]);
  draw(health, verdict.health_text, () => [
    status(healthTone(verdict.health), verdict.health_text),
  ]);
  draw(
    figures,
    verdict.figures.map((figure) => [figure.label, ppmText(figure)]),
    () =>
      verdict.figures.map((figure) =>
        element("span", {}, element("small", {}, figure.label), ppmText(figure)),
      ),
  );
}

/** A filter never hides an alarm. */
function applyFilter() {
  const wanted = $("filter").value.trim().toLowerCase();
  for (const [name, item] of items) {
    item.hidden = !name.toLowerCase().includes(wanted) && !isRaised(item.firstChild.verdict.air);
  }
}
