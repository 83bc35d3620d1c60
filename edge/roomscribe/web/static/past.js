// What has happened: the latest sentence, the shifts' summaries, today's totals and the timeline.

import { byId, element, fill } from "./dom.js";
import { say } from "./labels.js";
import { activity, ago, capital, day, duration, hour } from "./words.js";

const SHORT_TIMELINE = 6;
const NOTICES = {
  sight_lost: say("Lost sight of the room"),
  sight_gained: say("Began watching the room"),
  private: say("Not monitored from here on"),
  stall: say("Back after a spell of not watching"),
};

let drawn = null; // the history that is on the page

function detail(entry) {
  if (entry.motion === "fall") return [element("span", { class: "doubt" }, say("Check on them"))];
  const sure = say("{}% sure", Math.min(99, Math.round(100 * entry.confidence)));
  const motion = entry.motion === null ? element("span", { class: "doubt" }, activity(null)) : sure;
  return [motion, ` · ${say("took {}", duration(entry.duration_s))}`, entry.replayed ? ` · ${say("replay")}` : ""];
}

function drawLatest(entry) {
  fill("sentence", entry ? capital(entry.sentence) : say("Nothing has been described yet."));
  fill("latest-detail", ...(entry ? [say("{} at {}", day(entry.time, drawn.today), hour(entry.time)), " · ", ...detail(entry)] : []));
  byId("sentence").classList.toggle("none", !entry);
}

function drawTotals(totals) {
  const most = Math.max(...totals.map((total) => total.count));
  const rows = totals.map(({ motion, count, duration_s }) => {
    const bar = element("span", { class: motion === null ? "bar doubtful" : "bar" });
    bar.style.width = `${(100 * count) / most}%`;
    const cells = [String(count), duration(duration_s)].map((text) => element("td", {}, text));
    return element("tr", {}, element("th", { scope: "row" }, activity(motion), bar), ...cells);
  });
  fill("totals", ...rows);
  byId("no-totals").hidden = totals.length > 0;
}

function timelineLine(entry, index, entries) {
  const newDay = !(entries[index - 1]?.time ?? drawn.today).startsWith(entry.time.slice(0, 10));
  const text =
    entry.kind === "description"
      ? [element("p", {}, capital(entry.sentence)), element("p", { class: "detail" }, ...detail(entry))]
      : [element("p", {}, entry.kind === "alert" ? capital(entry.sentence) : NOTICES[entry.kind])];
  return element(
    "li",
    { class: entry.motion === null ? "unrecognised" : `${entry.kind} ${entry.status ?? ""}` },
    newDay ? element("h3", {}, day(entry.time, drawn.today)) : "",
    element("time", { datetime: entry.time }, hour(entry.time)),
    element("div", {}, ...text),
  );
}

function drawTimeline(timeline) {
  const expanded = byId("more").getAttribute("aria-expanded") === "true";
  fill("timeline", ...(expanded ? timeline : timeline.slice(0, SHORT_TIMELINE)).map(timelineLine));
  fill("more", expanded ? say("Show fewer") : say("Show earlier"));
  byId("more").hidden = timeline.length <= SHORT_TIMELINE;
  byId("no-timeline").hidden = timeline.length > 0;
}

function drawShift() {
  const shift = drawn.shifts.find(({ start }) => start === byId("shifts").value) ?? drawn.shifts[0];
  fill("summary", ...(shift?.sentences ?? []).map((sentence) => element("li", {}, sentence)));
}

/** The first choice is always the present shift, so that a page that is left open follows it. */
function drawShifts(shifts) {
  const chosen = byId("shifts").value;
  const option = ({ start, end }, place) =>
    place
      ? element("option", { value: start }, say("{}, {} to {}", day(start, drawn.today), hour(start), hour(end)))
      : element("option", { value: "" }, say("This shift, since {}", hour(start)));
  fill("shifts", ...shifts.map(option));
  byId("shifts").value = shifts.slice(1).some(({ start }) => start === chosen) ? chosen : "";
  drawShift();
}

byId("shifts").addEventListener("change", drawShift);

byId("more").addEventListener("click", ({ currentTarget: button }) => {
  button.setAttribute("aria-expanded", button.getAttribute("aria-expanded") !== "true");
  drawTimeline(drawn.timeline);
});

export function drawPast({ now, history, silentS }) {
  if (!history) return;
  byId("today").classList.toggle("untimed", now.speed !== 1); // or its seconds would not be the summary's
  if (history !== drawn) {
    drawn = history;
    drawLatest(history.latest);
    drawShifts(history.shifts);
    drawTotals(history.totals);
    drawTimeline(history.timeline);
  }
  const then = history.latest?.uptime_s;
  const known = then !== null && history.run === now.run; // uptimes of two runs cannot be compared
  fill("age", !history.latest ? "" : known ? ago(now.uptime_s + silentS - then) : say("age not known"));
}
