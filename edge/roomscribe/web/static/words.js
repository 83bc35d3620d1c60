// Names and numbers in plain words.

import { language, say } from "./labels.js";

// Like the sentences, these claim no cup or phone: only the movement was seen.
const ACTIVITIES = new Map([
  [null, say("Not recognised")],
  ["clap", say("Clapping")],
  ["drink", say("Drinking motion")],
  ["fall", say("Fell and got up")],
  ["get_up", say("Getting up from lying")],
  ["lie_down", say("Lying down")],
  ["phone", say("Hand to the ear")],
  ["pick_up", say("Reaching down")],
  ["reach", say("Reaching out")],
  ["sit_down", say("Sitting down")],
  ["squat", say("Squatting")],
  ["stand_up", say("Standing up")],
  ["stretch", say("Stretching")],
  ["sweep", say("Sweeping motion")],
  ["walk", say("Walking")],
  ["wave", say("Waving")],
  ["wipe", say("Wiping motion")],
]);

const POSTURES = {
  standing: say("Standing"),
  sitting: say("Sitting"),
  lying: say("Lying"),
  unknown: say("Posture unclear"),
};
const DAY_MS = 86_400_000;
const DATES = new Intl.DateTimeFormat(language === "en" ? "en-GB" : language, { dateStyle: "long", timeZone: "UTC" });

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A motion that is not listed above goes by the name that its model gives it. */
export const activity = (motion) => ACTIVITIES.get(motion) ?? capital(motion.replaceAll("_", " "));

export const posture = (name) => POSTURES[name];

export function duration(seconds) {
  const whole = Math.max(1, Math.round(seconds));
  const minutes = Math.floor(whole / 60);
  const hours = Math.floor(minutes / 60);
  if (minutes === 0) return say("{} s", whole);
  if (hours === 0) return say("{} min", minutes);
  return hours < 48 ? say("{} h {} min", hours, minutes % 60) : say("{} days", Math.floor(hours / 24));
}

// Times are ISO text from the unit, and are read as written: a phone's clock and zone play no part.
export const hour = (time) => time.slice(11, 16);

export function day(time, today) {
  const [then, now] = [time, today].map((text) => Date.parse(text.slice(0, 10)));
  return [say("Today"), say("Yesterday")][(now - then) / DAY_MS] ?? DATES.format(then);
}

/** With the day, unless that is today. */
export const clock = (time, today) => (time.startsWith(today.slice(0, 10)) ? hour(time) : `${hour(time)} (${day(time, today)})`);

export const ago = (seconds) => (seconds < 5 ? say("just now") : say("{} ago", duration(seconds)));
