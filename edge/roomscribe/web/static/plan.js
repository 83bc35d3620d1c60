// The room from above, by which the installer aims the camera. The camera looks up the page; units are centimetres.

import { byId, drawing, fill } from "./dom.js";
import { language, say } from "./labels.js";

const MARGIN_CM = 45;
const TENTHS = { minimumFractionDigits: 1, maximumFractionDigits: 1 };
const LITTLE_FLOOR_M2 = 2; // less than someone who lies there covers

const place = ([right, ahead]) => [Math.round(100 * right), Math.round(-100 * ahead)];
const polygon = (name, spots) => drawing("polygon", { class: name, points: spots.map(place).join(" ") });

function area(spots) {
  const cross = ([x, y], index) => x * spots.at(index - 1)[1] - y * spots.at(index - 1)[0];
  return Math.abs(spots.map(cross).reduce((sum, part) => sum + part, 0)) / 2;
}

function picture({ view, floor, people }) {
  // In whole metres, so that the scale holds still.
  const spots = [...view, ...floor, ...people.map((person) => person.at)];
  const ahead = Math.ceil(Math.max(3, ...spots.map(([, y]) => y)));
  const behind = Math.floor(Math.min(0, ...spots.map(([, y]) => y)));
  const side = Math.ceil(Math.max(0.6 * (ahead - behind), ...spots.map(([x]) => Math.abs(x))));
  const [[left, top], [right, bottom]] = [place([-side, ahead]), place([side, behind])];
  const zoom = `scale(${side / 3})`; // marks keep their size on the screen
  const margin = (MARGIN_CM * side) / 3;
  const mark = (name, at, ...parts) => drawing("g", { class: name, transform: `translate(${place(at)}) ${zoom}` }, ...parts);

  let grid = "";
  const distances = [];
  for (let x = left; x <= right; x += 100) grid += `M${x} ${top}V${bottom}`;
  for (let y = top; y <= bottom; y += 100) {
    grid += `M${left} ${y}H${right}`;
    if (y < 0) distances.push(mark("distance", [-side, -y / 100], drawing("text", { x: 8, y: 28 }, `${-y / 100} m`)));
  }
  return drawing(
    "svg",
    { viewBox: [left - 2, top - 2, right - left + 4, bottom - top + margin].join(" "), "aria-hidden": true },
    polygon("view", view),
    polygon("floor", floor),
    drawing("path", { class: "grid", d: grid }),
    ...distances,
    mark("camera", [0, 0], drawing("path", { d: "M-22 12h44v24h-44ZM-7 12-15-3h30L7 12Z" })),
    ...people.map(({ person, at }) =>
      mark("person", at, drawing("circle", { r: 22 }), drawing("text", { y: 8 }, people.length > 1 ? `${person}` : "")),
    ),
  );
}

function advice({ camera_height_m, floor }) {
  if (camera_height_m === null) return say("No floor is in view, so heights are not known. Tilt the camera down.");
  return area(floor) < LITTLE_FLOOR_M2 ? say("Little floor is in view. Tilt the camera down, or move it.") : "";
}

export function drawPlan({ status, now }) {
  const plan = status === "connected" ? now.plan : null;
  byId("aim").hidden = !plan;
  if (!plan) return fill("plan");
  const tilt = Math.round(plan.tilt_deg);
  const found = plan.camera_height_m !== null;
  fill("plan", picture(plan));
  fill("aim-height", found ? `${plan.camera_height_m.toLocaleString(language, TENTHS)} m` : say("Not known"));
  fill("aim-tilt", !found ? say("Not known") : tilt > 0 ? say("{}° down", tilt) : tilt < 0 ? say("{}° up", -tilt) : say("Level"));
  fill("aim-floor", found ? `${area(plan.floor).toFixed(0)} m²` : say("None"));
  fill("aim-advice", advice(plan));
}
