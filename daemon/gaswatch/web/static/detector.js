// One detector's page.

import { closeGuide, openGuide, showGuide } from "./calibration.js";
import { $, answer, draw, element, icon, meter, status, write } from "./dom.js";
import { clearGases, showGases } from "./gases.js";
import { clearHistory, showHistory } from "./history.js";
import { command } from "./link.js";
import { showPairing } from "./pairing.js";
import { duration, healthTone, isRaised, moment } from "./words.js";

const FULL_RESPONSE = 4;
const REPLY_MS = 8000;

const ADVICE = {
  critical: "Leave now. Use no switch or flame, and call for help from outside.",
  alarm: "Get everyone into fresh air, and use no switch or flame.",
  warning: "Air the room, and look for the source.",
  gas: "No warning so far.",
};
const HEALTH_NOTES = {
  offline: "Its daemon has stopped, or has lost the broker. Check its power and network.",
  silent: "Nothing comes from it. Check its power and network, then run gaswatch doctor there.",
  waiting: "It has sent no reading yet.",
  warming: "There are no figures until the heaters settle, but a large leak still alarms.",
  ok: "Every sensor is sound.",
  lost: "What it is doing now is not known.",
};

let shown = "";
let replyTimer;

for (const action of ["hush", "test"]) {
  $(action).addEventListener("click", async () => {
    clearTimeout(replyTimer);
    await command({ name: shown, action }, $("reply"));
    replyTimer = setTimeout(() => ($("reply").hidden = true), REPLY_MS);
  });
}
$("calibrate").addEventListener("click", openGuide);

export function openDetector(name) {
  shown = name;
  write($("name"), name);
  $("reply").hidden = true;
  closeGuide();
  clearGases();
  clearHistory();
}

/** `detail` is null until it arrives, and `verdict` is undefined for a name that is not known. */
export function showDetector(detail, verdict) {
  $("readings").hidden = $("actions").hidden = !(detail && verdict);
  if (!verdict) {
    answer($("air"), "Air", "unknown", "Air not known", []);
    answer($("health"), "Detector", "unknown", "Not found", [
      "None of this name is on the broker.",
    ]);
    return;
  }
  showAnswers(detail, verdict);
  if (!detail) return;
  const { state, info } = detail;
  $("detector").classList.toggle("is-stale", !state);
  showButtons(state, verdict);
  showGases(detail, verdict);
  showSensors(state, info);
  showPairing(detail);
  showEvents(detail, showHistory(detail));
  showGuide(detail, verdict);
  const firmware = info?.firmware ? `, firmware ${info.firmware}` : "";
  write($("about"), info ? `Daemon ${info.version}${firmware}, ${info.heater} heater.` : "");
}

function showAnswers(detail, { air, air_text, health, health_text }) {
  const causes = Object.values(detail?.alarms ?? {})
    .filter(({ level }) => level === air)
    .map(({ since, reason }) => `Since ${moment(since)}: ${reason}.`);
  const usual =
    air === "clear" ? "The sensors read as in clean air." : "Do not take it to be safe.";
  answer($("air"), "Air", air, air_text, [ADVICE[air] ?? usual, ...causes]);
  const silent = ["offline", "silent"].includes(health) && detail?.silent_s;
  answer($("health"), "Detector", healthTone(health), health_text, [
    HEALTH_NOTES[health],
    silent && `Its last reading came ${duration(silent)} ago.`,
    ...(detail?.faults ?? []),
  ]);
}

function showButtons(state, { air }) {
  const sounding = isRaised(air) || state?.faults.length > 0;
  write($("hush"), state?.hushed ? "Hushed" : "Hush");
  write($("test"), state?.testing ? "Testing…" : "Test");
  // At a critical alarm it stays pressable, so that the detector can say why it refuses.
  $("hush").disabled = !state || !sounding || state.hushed;
  $("test").disabled = !state || isRaised(air) || state.testing;
  $("calibrate").disabled = !state;
}

function showSensors(state, info) {
  const live = new Map(Object.entries(state?.sensors ?? {}));
  const names = [...(live.size ? live.keys() : (info?.sensors ?? []))].sort();
  draw($("sensors"), [names, [...live]], () =>
    names.map((name) => sensorRow(name, live.get(name))),
  );
}

function sensorRow(name, { volts = null, response = null, gate = null, fault = null } = {}) {
  // A square root leaves room for the gate, which is small beside the response to a leak.
  const share = (value) => Math.sqrt(Math.max(value ?? 0, 0) / FULL_RESPONSE);
  let [tone, text] = response >= gate ? ["gas", "past gate"] : ["clear", "quiet"];
  if (response === null || gate === null) [tone, text] = ["unknown", "no data"];
  if (fault) [tone, text] = ["fault", fault];
  return element(
    "div",
    { class: "sensor", "data-tone": tone },
    element("b", {}, name),
    meter(share(response), share(gate)),
    element("span", { class: "note" }, volts === null ? "–" : `${volts.toFixed(2)} V`),
    status(tone, text),
  );
}

function showEvents(detail, stored) {
  const byId = new Map([...stored, ...detail.events].map((event) => [event.id, event]));
  const events = [...byId.values()].reverse();
  const none = detail.local ? "Nothing has happened yet." : "None since the dashboard started.";
  draw($("events"), [[...byId.keys()], none, new Date().getDate()], () =>
    events.length ? events.map(eventRow) : [element("li", { class: "note" }, none)],
  );
}

const eventRow = ({ tone, text, time }) =>
  element(
    "li",
    { "data-tone": tone },
    icon(tone),
    element("span", {}, text),
    element("time", { class: "note" }, moment(time)),
  );
