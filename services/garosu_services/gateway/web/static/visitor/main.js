// From a photo, however it arrives, to its answer.

import { Api, checkSize } from "../common/api.js";
import { byId, fill, text } from "../common/dom.js";
import { answerView, problemView, tokenView } from "./answer.js";
import { positionIn } from "./exif.js";
import { showOutlines } from "./outlines.js";
import { canLocate, locate } from "./position.js";
import { shrink } from "./shrink.js";

const api = new Api("garosu-visitor-token");
const usePosition = byId("use-position");
/** Of the newest photo. An older one's answer may come later, and is dropped. */
let turn = 0;

async function recognise(file, { nearby = usePosition.checked } = {}) {
  const ownTurn = ++turn;
  const show = (view) => ownTurn === turn && fill(byId("answer"), view);
  byId("welcome").hidden = true;
  byId("answer").hidden = false;
  show(text("div.card.stack", text("p", "Looking…"), text("progress")));
  showOutlines([]);
  try {
    const small = await shrink(file);
    if (ownTurn !== turn) return;
    showPhoto(small);
    if (!small) checkSize([file], (await api.call("GET", "/v1/limits")).max_photo_bytes);
    // A photo from the gallery was taken where it says, not where the phone is now.
    const position = nearby && ((await positionIn(file)) ?? (canLocate && (await locate())));
    const form = { image: small ?? file, explain: true, use_gps: nearby, ...position };
    const answer = await api.call("POST", "/v1/recognize", { form });
    show(answerView(answer, () => recognise(file, { nearby: false })));
    if (ownTurn === turn) showOutlines(answer.buildings);
  } catch (error) {
    const retry = () => recognise(file, { nearby });
    const retryWith = (token) => {
      api.token = token;
      retry();
    };
    show(error.status === 401 ? tokenView(Boolean(api.token), retryWith) : problemView(error, retry));
  }
}

function showPhoto(jpeg) {
  const picture = byId("picture");
  URL.revokeObjectURL(picture.src);
  if (jpeg) picture.src = URL.createObjectURL(jpeg);
  byId("photo").hidden = !jpeg;
  scrollTo(0, 0);
}

function offer(files) {
  if (files.length) recognise(files[0]);
}

for (const [button, input] of [
  [byId("take"), byId("camera")],
  [byId("choose"), byId("file")],
]) {
  button.onclick = () => input.click();
  input.onchange = () => {
    offer(input.files);
    input.value = "";
  };
}
document.onpaste = (event) => offer(event.clipboardData.files);
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  offer(event.dataTransfer.files);
};
if (!canLocate) fill(byId("position-note"), "Use the photo’s position (the phone’s needs HTTPS)");
