// Choosing the version that serves.

import { h } from "../dom.js";
import { button } from "./controls.js";
import { ask } from "./dialog.js";
import { badge, toast } from "./notices.js";

export function versionBadge({ serving, damaged, promoted, imported }) {
  if (damaged) return badge("Damaged", "bad");
  if (serving) return badge("In use", "good");
  if (promoted) return badge("Used before");
  return imported ? badge("Imported") : badge("Rejected", "warn");
}

export function promoteButton({ api, project, may, reload }, { version, serving, damaged }) {
  if (serving || damaged || !may("admin")) return null;
  const [verb, effect] =
    version < project.model
      ? ["Roll back", " Automatic training pauses until you train or promote again."]
      : ["Promote", ""];
  async function promote() {
    await api.post(`models/${version}/promote`, {});
    toast(`Version ${version} is now in use.`);
    await reload();
  }
  const explanation = [
    h("p", `New documents will be sorted by version ${version}.${effect}`),
    h(
      "p.muted",
      "The project takes the method and the other training settings that this version was made with.",
    ),
  ];
  return button(verb, () => ask(`Use version ${version}?`, explanation, verb, promote));
}
