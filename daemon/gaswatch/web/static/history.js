// The stored history of a detector on the dashboard's machine.

import { axis, chart, colour, drawThresholds, line, overlay, ppmAxis, ppmScale, thresholdsOf } from "./charts.js";
import { $, element, markPressed, onPress, write } from "./dom.js";
import { post } from "./link.js";
import { duration, moment, ppmText } from "./words.js";

// Each load makes the daemon write to its SD card.
const RELOAD_MS = 15 * 60 * 1000;
const AFTER_EVENT_MS = 5000;
const GASES = [["ch4", "Methane"], ["co", "CO"]];
const LEVELS = ["clear", "warning", "alarm", "critical"];

let period = "day";
let shown = null;
let plots = [];
let storedEvents = [];
let asked = null;

onPress($("periods"), (chosen) => {
  period = chosen;
  load();
});

export function clearHistory() {
  asked = null;
  storedEvents = [];
  removePlots();
}

/** Returns the stored events. */
export function showHistory(detail) {
  shown = detail;
  $("periods").hidden = !detail.local;
  if (!detail.local) {
    write($("history-note"), "History stays on the detector's own machine. Open the dashboard there, or run gaswatch export.");
    return [];
  }
  const hasNews = asked?.lastEvent !== detail.events.at(-1)?.id;
  if (!asked || Date.now() - asked.at > (hasNews ? AFTER_EVENT_MS : RELOAD_MS)) load();
  return storedEvents;
}

async function load() {
  const request = (asked = { at: Date.now(), lastEvent: shown.events.at(-1)?.id });
  markPressed($("periods"), period);
  $("history").setAttribute("aria-busy", true);
  if (!plots.length) write($("history-note"), "Loading…");
  const history = await post("history", { name: shown.name, period });
  if (request !== asked) return;
  removePlots();
  $("history").setAttribute("aria-busy", false);
  if (!history.ok) return write($("history-note"), history.message);
  storedEvents = history.events;
  plots = GASES.map(([gas, label], index) => plotGas(history, gas, label, 2 * index));
  const watched = 60 * history.steps.reduce((sum, step) => sum + step[4], 0);
  write(
    $("history-note"),
    `The highest estimate of each ${duration(history.step_s).replace(/^60 s/, "minute")}, as of ${moment(request.at)}. ` +
      `Shading is a warning or alarm, and a gap is not known. Watched for ${duration(watched)} of this ${period}.`,
  );
}

function removePlots() {
  for (const plot of plots) plot.remove();
  plots = [];
  $("history").replaceChildren();
}

function plotGas({ start, step_s, steps }, gas, label, column) {
  const times = steps.map((_, index) => start + index * step_s);
  const ppms = steps.map((step) => step[column]);
  const levels = steps.map((step) => step[column + 1]);
  const thresholds = thresholdsOf(shown.info, gas);
  const known = ppms.filter((ppm) => ppm !== null);
  const peak = `peak ${ppmText({ ppm: known.length ? Math.max(...known) : null })}`;
  const readout = element("small", {}, peak);
  const box = element("div", { class: "chart", role: "img", "aria-label": `${label} history` });
  $("history").append(element("h3", {}, label, readout), box);

  function shade(ctx, x, _, pixel) {
    levels.forEach((level, index) => {
      if (!level) return;
      // An alarm is full height and a warning half, so they differ by more than colour.
      const { top, height } = plot.bbox;
      const width = Math.max(x(start + step_s) - x(start), 3 * pixel);
      ctx.globalAlpha = 0.3;
      ctx.fillStyle = colour(level > 1 ? "bad" : "warn");
      ctx.fillRect(x(times[index]) - width / 2, level > 1 ? top : top + height / 2, width, height);
    });
  }

  function tellCursor({ cursor: { idx } }) {
    const level = levels[idx] ? `, ${LEVELS[levels[idx]]}` : "";
    write(readout, idx == null ? peak : `${moment(1000 * times[idx])}: ${ppmText({ ppm: ppms[idx] })}${level}`);
  }

  const alone = ppms.flatMap((ppm, at) => (ppm !== null && ppms[at - 1] == null && ppms[at + 1] == null ? [at] : []));
  const plot = chart(box, 130, {
    scales: { x: { range: [start - step_s, times.at(-1) + 2 * step_s] }, y: ppmScale(() => thresholds) },
    axes: [axis({ space: 70, values: (_, ticks, _axis, _space, step) => ticks.map((time) => tick(time, step)) }), ppmAxis()],
    series: [{}, line({ width: 1.5, points: { show: false, filter: () => alone, size: 5, fill: () => colour("accent") } })],
    cursor: { y: false, drag: { x: false } },
    hooks: { drawAxes: [(it) => overlay(it, shade)], draw: [(it) => drawThresholds(it, thresholds)], setCursor: [tellCursor] },
  });
  plot.setData([times, ppms]);
  return plot;
}

function tick(time, step) {
  const day = 86400;
  const parts = step < day ? { hour: "numeric", minute: "2-digit" } : step < 28 * day ? { month: "short", day: "numeric" } : { month: "short" };
  return new Date(1000 * time).toLocaleString([], parts);
}
