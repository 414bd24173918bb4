// The demo's buttons. Any other dashboard sends no panel, and has no route for them.

import { $, draw, element, markPressed, onPress, write } from "./dom.js";
import { post } from "./link.js";

onPress($("demo-buttons"), (button) => post("demo", { button }));

export function showDemo(panel) {
  $("demo").hidden = $("simulated").hidden = !panel;
  if (!panel) return;
  write($("demo-caption"), `${panel.caption} · ${panel.speed} × real time`);
  draw($("demo-buttons"), panel.groups, () =>
    Object.entries(panel.groups).map(([title, buttons]) =>
      element(
        "div",
        { class: "buttons" },
        element("span", { class: "note" }, title),
        ...buttons.map((value) => element("button", { value }, value)),
      ),
    ),
  );
  markPressed($("demo-buttons"), ...panel.pressed);
}
