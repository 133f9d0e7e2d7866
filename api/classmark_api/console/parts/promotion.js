// Choosing the version that serves.

import { h } from "../dom.js";
import { count } from "../format.js";
import { button } from "./controls.js";
import { ask } from "./dialog.js";
import { badge, notice, toast } from "./notices.js";

export function versionBadge({ serving, damaged, promoted, imported }) {
  if (damaged) return badge("Damaged", "bad");
  if (serving) return badge("In use", "good");
  if (promoted) return badge("Used before");
  return imported ? badge("Imported") : badge("Rejected", "warn");
}

/** Name a version's method, with its features and its profile. */
export function methodInWords({ method, features, profile }) {
  const name = method ?? `Default, ${profile} profile`;
  return features.length ? `${name}, on ${features.join(", ")}` : name;
}

export function promoteButton(context, chosen, label) {
  const { api, project, may, reload } = context;
  const { version, serving, damaged, promoted, imported, taken_out: takenOut } = chosen;
  if (serving || damaged || !may("admin")) return null;
  const isOlder = version < project.model;
  const verb = isOlder && promoted ? "Roll back" : "Promote";
  async function promote() {
    await api.post(`models/${version}/promote`, {});
    toast(`Version ${version} is now in use.`);
    await reload();
  }
  async function confirm() {
    const isRejected = !promoted && !imported;
    const madeIt =
      isRejected && (await api.get("trainings")).trainings.find(({ model }) => model === version);
    const pause = isOlder && " Automatic training pauses until you train or promote again.";
    const explanation = [
      isRejected &&
        notice("warn", `Version ${version} was rejected, and has never been used. `, madeIt?.reason),
      takenOut > 0 &&
        notice("warn", `It learnt from ${count(takenOut, "document")} that you have taken out.`),
      h("p", `New documents will be sorted by version ${version}.`, pause),
      h(
        "p.muted",
        "The project takes the method and the other training settings that this version was made with.",
      ),
    ];
    ask(`Use version ${version}?`, explanation, verb, promote);
  }
  return button(label ?? verb, confirm);
}
