// The page's line to its unit. It asks and is answered, one request at a time: an answer proves that the unit
// is there now, and a slow phone builds up no backlog on either side.

import { say } from "./labels.js";

const LOST_AFTER_S = 4;
const RETRY_S = 1;
const HIDDEN_PAUSE_S = 3; // a page in the background still listens for incidents
const RELOAD_S = 20; // a second reload would cut the first short
const COMMAND_S = 12;

// Built from the origin, as fetch refuses an address that holds a password.
const address = (path) => new URL(path, location.origin + location.pathname);

let expires; // by the unit's clock, so that a command that hangs in the network is not obeyed later

/** Gives why the command was not obeyed, or "" if it was. */
export async function send(command) {
  try {
    const response = await fetch(address("api/command"), {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ ...command, expires }),
      signal: AbortSignal.timeout(COMMAND_S * 1000),
    });
    return say((await response.json()).note);
  } catch {
    return say("the unit did not answer");
  }
}

/** Gives the seconds since it was made. One clock stops while a phone sleeps; the other can be set back. */
function stopwatch() {
  const [steady, wall] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - steady, Date.now() - wall) / 1000;
}

/**
 * Calls `draw({status, now, history, silentS, failing})` after each answer and twice a second. `now` and `history`
 * are the last documents received, `now` `silentS` seconds ago; `failing` says that the last request failed. `now` is
 * the present only while `status` is "connected"; it is otherwise "connecting", "lost" or "signed_out".
 */
export function follow(draw) {
  let now = null;
  let history = null;
  let sinceAnswer = stopwatch();
  let sinceShown = stopwatch();
  let failing = false;
  let signedOut = false;
  let wake = () => {};

  function status() {
    if (signedOut) return "signed_out";
    const fresh = sinceAnswer() < LOST_AFTER_S;
    if (!fresh && failing) return "lost";
    if (document.hidden) return "connecting"; // a phone shows this picture first when it comes back
    if (now && fresh) return "connected";
    return sinceShown() < LOST_AFTER_S ? "connecting" : "lost";
  }
  const redraw = () => draw({ status: status(), now, history, silentS: sinceAnswer(), failing });

  async function get(path) {
    const response = await fetch(address(path), { signal: AbortSignal.timeout(LOST_AFTER_S * 1000) });
    signedOut = response.status === 401;
    if (!response.ok) throw new Error(`${path}: ${response.status}`);
    return response.json();
  }

  async function ask() {
    const sinceAsked = stopwatch();
    const answer = await get("api/now");
    if (answer.edition !== document.documentElement.dataset.edition) {
      location.reload(); // these scripts may misread what another release says
      return new Promise((resolve) => setTimeout(resolve, 1000 * RELOAD_S));
    }
    [now, sinceAnswer, expires] = [answer, sinceAsked, answer.expires];
    if (answer.revision !== history?.revision) {
      redraw(); // an incident does not wait for the history
      history = await get("api/history");
    }
    failing = false;
    redraw();
  }

  async function keepAsking() {
    while (!signedOut) {
      await ask().catch(() => (failing = true));
      const pauseS = document.hidden ? HIDDEN_PAUSE_S : failing || !now ? RETRY_S : now.pause_s;
      await new Promise((resolve) => setTimeout((wake = resolve), 1000 * pauseS));
    }
  }

  document.addEventListener("visibilitychange", () => {
    sinceShown = stopwatch();
    wake();
    redraw();
  });
  setInterval(redraw, 500);
  keepAsking();
}
