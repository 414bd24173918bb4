// The calibration guide. Its checks only advise: the daemon decides, and says why it refuses.

import { $, draw, element, markPressed, onPress, status, write } from "./dom.js";
import { command } from "./link.js";
import { ppmText } from "./words.js";

let kind = "zero";
let shown = null;
let busy = false;

onPress($("guide-kinds"), choose);
$("guide-close").addEventListener("click", closeGuide);
$("guide-undo").addEventListener("click", () => send({ action: "undo" }));
$("guide-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const span = { gas: $("guide-gas").value, ppm: $("guide-ppm").valueAsNumber };
  send({ action: kind, ...(kind === "span" && span) });
});

export function openGuide() {
  const options = Object.entries(shown.detail.labels).map(([value, label]) =>
    element("option", { value }, label),
  );
  $("guide-gas").replaceChildren(...options);
  $("guide-ppm").value = "";
  choose("zero");
  $("guide").showModal();
}

export function closeGuide() {
  $("guide").close();
}

export function showGuide(detail, verdict) {
  shown = { detail, verdict };
  const span = kind === "span";
  const barred = span && !detail.local;
  const checks = barred
    ? [
        [
          "note",
          "A span needs local access. On the detector's own machine, open its dashboard or run gaswatch calibrate span.",
        ],
      ]
    : checksFor(detail, verdict);
  markPressed($("guide-kinds"), kind);
  $("guide-zero").hidden = span;
  $("guide-span").hidden = $("guide-undo").hidden = $("guide-ppm").disabled = !span || barred;
  draw($("guide-checks"), checks, () => checks.map((check) => element("li", {}, status(...check))));
  write($("guide-store"), span ? "Store the span" : "Store clean air");
  $("guide-store").hidden = barred;
  $("guide-store").disabled = busy || !detail.state;
  $("guide-undo").disabled = busy || detail.state?.calibration !== "span";
}

function checksFor({ state }, verdict) {
  if (!state) return [["down", "There is no live reading"]];
  const warm = state.warm_up_left_s
    ? ["warming", verdict.health_text]
    : ["clear", "The sensors are warm"];
  const figure = verdict.figures.find(({ gas }) => gas === $("guide-gas").value);
  const air = [verdict.air, verdict.air_text];
  return kind === "span" && figure
    ? [warm, air, ["note", `${figure.label} now reads ${ppmText(figure)}`]]
    : [warm, air];
}

function choose(chosen) {
  kind = chosen;
  $("guide-reply").hidden = true;
  showGuide(shown.detail, shown.verdict);
}

async function send(order) {
  busy = true;
  showGuide(shown.detail, shown.verdict);
  await command({ name: shown.detail.name, ...order }, $("guide-reply"));
  busy = false;
  showGuide(shown.detail, shown.verdict);
}
