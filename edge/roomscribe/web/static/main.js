// Each part of the page is one function of the same view.

import { drawControls } from "./controls.js";
import { byId } from "./dom.js";
import { drawIncidents } from "./incidents.js";
import { follow } from "./link.js";
import { drawPast } from "./past.js";
import { drawPlan } from "./plan.js";
import { drawPresent } from "./present.js";

follow((view) => {
  drawIncidents(view); // first, so that no fault in another part can keep one back
  drawPresent(view);
  drawControls(view);
  drawPast(view);
  drawPlan(view);
  // The style sheet covers the page unless it is held off from here, so scripts that fail or hang leave no calm.
  for (const countdown of byId("stopped").getAnimations()) countdown.currentTime = 0;
});
