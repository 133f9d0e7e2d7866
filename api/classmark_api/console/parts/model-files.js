// Downloading a model version as a file, and importing one.

import { h } from "../dom.js";
import { button, field } from "./controls.js";
import { ask } from "./dialog.js";
import { save } from "./downloads.js";
import { toast } from "./notices.js";

export function downloadButton({ api, may }, { version, damaged }, look = "") {
  const download = async () => save(await api.download(`models/${version}/file`));
  return may("admin") && !damaged && button("Download", download, look);
}

/** Build the field for a model file, and a function that imports the file into a project. */
export function modelFileField(onFile = () => {}) {
  const file = h("input", {
    type: "file",
    required: true,
    onchange: () => onFile(file.files[0]?.name ?? ""),
  });
  const hint =
    "One that was downloaded from a project's Models page, or written by “classmark export --model”.";
  return [field("Model file", file, hint), (api) => api.post("models", file.files[0])];
}

export function importButton({ api, may, reload }) {
  function askForFile() {
    const [fileField, send] = modelFileField();
    async function upload() {
      const { version, serving } = await send(api);
      toast(
        serving
          ? `Version ${version} is now in use.`
          : `Imported as version ${version}. Promote it to use it.`,
      );
      await reload();
    }
    ask("Import a model", fileField, "Import", upload);
  }
  return may("admin") && button("Import a model…", askForFile);
}
