// One detector's page.

import { openGuide, showGuide } from "./calibration.js";
import { CommandButton, showReply } from "./commands.js";
import { $, answer, draw, element, meter, paragraphs, status, write } from "./dom.js";
import { clearGases, showGases } from "./gases.js";
import { clearHistory, showHistory } from "./history.js";
import { showPairing } from "./pairing.js";
import { healthTone, moment } from "./words.js";

const FULL_RESPONSE = 4;
const DONE_SHOWN_MS = 8000;

let shown = null;
let doneAt = null;

const buzzerButton = (action) =>
  new CommandButton(
    $(action),
    $("reply"),
    () => ({ action }),
    () => (doneAt = Date.now()),
  );
const buttons = {
  hush: buzzerButton("hush"),
  test: buzzerButton("test"),
  remove: new CommandButton(
    $("remove"),
    $("reply"),
    () => confirm(removalQuestion()) && { action: "remove" },
    ({ outcome }) => {
      doneAt = null;
      if (outcome === "done") $("name").focus();
    },
  ),
};

function removalQuestion() {
  const { alarms, air_text } = shown;
  const alarm = alarms.length ? ` This also forgets: ${air_text}.` : "";
  return `Remove ${shown.name} from here and from Home Assistant?${alarm}`;
}

export function openDetector(name) {
  write($("name"), name);
  showReply($("reply"));
  for (const button of Object.values(buttons)) button.reset();
  openGuide();
  clearGases();
  clearHistory();
}

/** `heard` is null until it arrives, and `verdict` is undefined for a name that is not known. */
export function showDetector(heard, verdict, lost) {
  const detail = heard && verdict && (lost ? unheardDetail(heard, verdict) : heard);
  $("readings").hidden = $("actions").hidden = !detail;
  $("buzzer").hidden = !detail || !verdict.buzzer;
  if (!verdict) {
    const [headline, note] = lost
      ? ["No connection", `The ${lost} cannot be reached.`]
      : ["Not found", "There is no detector of this name."];
    answer($("air"), "Air", "unknown", "Air not known", []);
    answer($("health"), "Detector", "unknown", headline, [note]);
    return;
  }
  showAnswers(verdict, detail?.health_notes ?? []);
  if (!detail) return;
  shown = detail;
  $("detector").classList.toggle("is-stale", !detail.state);
  showButtons(detail);
  showGuide(detail);
  showGases(detail);
  showSensors(detail);
  showPairing(detail);
  showHistory(detail);
  const proofs = detail.gases.map(({ label, proof }) => proof && `${label}: ${proof}.`);
  paragraphs($("about"), [...proofs, ...detail.about]);
}

const unheardDetail = (detail, verdict) => ({
  ...detail,
  ...verdict,
  state: null,
  gases: detail.gases.map(({ gas, label }) => ({
    gas,
    label,
    range_text: "Not known",
    dose: "not known",
    notes: ["There is no live reading."],
  })),
  health_notes: ["What it is doing now is not known.", verdict.unwatched && `${verdict.unwatched}.`],
});

function showAnswers({ air_tone, air_text, air_note, alarms, health, health_text }, healthNotes) {
  const lines = alarms.flatMap(({ title, advice, since, reason, basis, basis_is_news }) => [
    [alarms.length > 1 ? `${title}: ${advice}` : advice, ""],
    [reason && `Since ${moment(since)}: ${reason}.`, basis_is_news && basis].filter(Boolean).join(" "),
  ]);
  answer($("air"), "Air", air_tone, air_text, alarms.length ? lines : [air_note]);
  answer($("health"), "Detector", healthTone(health), health_text, healthNotes);
}

function showButtons(detail) {
  const { health, refusals, has_buzzer, buzzer } = detail;
  write($("hush"), has_buzzer ? "Hush the buzzer" : "Hush");
  write($("test"), has_buzzer ? "Test the buzzer" : "Send a test message");
  const gone = health === "offline" || health === "silent";
  const away = health === "lost" && "The buttons need a connection.";
  const reasons = { hush: away || refusals.hush, test: away || refusals.test, remove: gone && refusals.remove };
  for (const [name, button] of Object.entries(buttons)) button.disableFor(detail.barred || reasons[name]);
  $("remove").hidden = !gone;
  write($("reasons"), detail.barred || [...new Set(Object.values(reasons).filter(Boolean))].join(" "));
  draw($("buzzer"), buzzer, () => [status("warming", buzzer)]);
  // The time left takes over from "Done", so that no message outlasts a hush or a test.
  const outdated = buzzer || Date.now() - doneAt > DONE_SHOWN_MS;
  if (doneAt && outdated && $("reply").dataset.tone === "clear") showReply($("reply"));
}

function showSensors({ state, sensors }) {
  const live = new Map(Object.entries(state?.sensors ?? {}));
  draw($("sensors"), [sensors, [...live]], () =>
    Object.entries(sensors).map(([name, label]) => sensorRow(label, live.get(name))),
  );
}

function sensorRow(label, { volts = null, response = null, gate = null, fault = null } = {}) {
  // A square root leaves room for the gate, which is small beside the response to a leak.
  const share = (value) => Math.sqrt(Math.max(value ?? 0, 0) / FULL_RESPONSE);
  let [tone, text] = response >= gate ? ["gas", "past gate"] : ["clear", "quiet"];
  if (response === null || gate === null) [tone, text] = ["unknown", "no data"];
  if (fault) [tone, text] = ["fault", "faulty"];
  return element(
    "div",
    { class: "sensor", "data-tone": tone },
    element("b", {}, label),
    meter(share(response), share(gate)),
    element("span", { class: "note" }, volts === null ? "–" : `${volts.toFixed(2)} V`),
    status(tone, text),
  );
}
