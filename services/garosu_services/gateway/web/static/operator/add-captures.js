// Uploading panoramas and photos, a few at a time, each followed until it can be searched.

import { checkSize } from "../common/api.js";
import { counted, fill, text } from "../common/dom.js";
import { api, progressIn, reload, site } from "./desk.js";

const AT_ONCE = 3;
const SHARE_OF_SENDING = 0.5;
const TABLE = /\.(csv|tsv|txt)$/i;

export async function addCaptures(form) {
  const { files: _, ...typed } = Object.fromEntries(new FormData(form));
  const report = form.querySelector(".report");
  fill(report);
  const { uploads, absent } = await plan([...form.elements.files.files], typed);
  const show = progressIn(report);
  const notes = report.appendChild(text("ul.list"));
  if (absent)
    notes.append(text("li.faint", `Left out: ${counted(absent, "row")} whose files were not chosen.`));

  const shares = uploads.map(() => 0);
  const changes = new Map();
  const advance = (number, share) => {
    shares[number] = share;
    const tally = [...changes].map(([change, count]) => `${count} ${change}`).join(", ");
    const words = `${shares.filter((own) => own === 1).length} of ${uploads.length} done${tally && `: ${tally}`}`;
    show(
      words,
      shares.reduce((sum, own) => sum + own),
      uploads.length,
    );
  };
  const waiting = uploads.entries();
  const work = async () => {
    for (const [number, upload] of waiting) {
      advance(number, 0);
      const job = await send(upload, (sent, total) => advance(number, (SHARE_OF_SENDING * sent) / total));
      const note = job.reason ?? (job.info?.note && `${job.name}: ${job.info.note}`);
      if (note) notes.append(text("li.reason", note));
      changes.set(job.change, (changes.get(job.change) ?? 0) + 1);
      advance(number, 1);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  await reload();
}

async function send(form, onSent) {
  try {
    checkSize([form.image, form.mask].filter(Boolean), site.limits.max_upload_bytes);
    return await api.call("POST", "/v1/captures", { form, onSent });
  } catch (error) {
    const { name } = form.image;
    return {
      change: "failed",
      reason: error.message.startsWith(name) ? error.message : `${name}: ${error.message}`,
    };
  }
}

/** The form of each upload, and how many of the tables' rows have no file. */
async function plan(files, typed) {
  const images = files.filter(({ name }) => !TABLE.test(name));
  if (!images.length) throw new Error("Choose the images together with their table.");
  if (images.length > 1 && (typed.lat || typed.lon || typed.heading)) {
    throw new Error(
      "A position or heading that is typed is for a single image. For several, choose a table.",
    );
  }
  const read = (table) => api.call("POST", "/v1/tables", { form: { table } });
  const rows = (await Promise.all(files.filter(({ name }) => TABLE.test(name)).map(read))).flat();
  const find = fileFinder(images, rows);
  const listed = rows.map((row) => ({
    ...typed,
    ...row.fields,
    image: find(row.image),
    mask: row.mask && find(row.mask),
  }));
  const whole = listed.filter(({ image, mask }) => image && mask !== undefined);
  const used = new Set(listed.flatMap(({ image, mask }) => [image, mask]));
  const unlisted = images.filter((image) => !used.has(image)).map((image) => ({ ...typed, image }));
  return { uploads: [...whole, ...unlisted], absent: listed.length - whole.length };
}

/** A browser gives names without their folders, and tables often leave the extension out. */
function fileFinder(files, rows) {
  const keyOf = (path) => path.split("/").at(-1).normalize().toLowerCase();
  const stems = files.map((file) => [keyOf(file.name).replace(/\.\w+$/, ""), file]);
  const byKey = new Map([...stems, ...files.map((file) => [keyOf(file.name), file])]);
  const paths = new Map();
  for (const path of rows.flatMap(({ image, mask }) => [image, mask]).filter(Boolean)) {
    const other = paths.get(keyOf(path)) ?? path;
    if (other !== path && byKey.has(keyOf(path))) {
      throw new Error(`A browser cannot tell ${other} from ${path}. Add this table with \`garosu add\`.`);
    }
    paths.set(keyOf(path), path);
  }
  return (path) => byKey.get(keyOf(path));
}
