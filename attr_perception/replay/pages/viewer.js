const frames = JSON.parse(document.getElementById("frames").textContent);
const [slider, caption, picture, overlay, details, zoom, categories, attributes] =
  ["slider", "caption", "picture", "overlay", "details", "zoom", "category", "attribute"].map((id) => document.getElementById(id));
const LAMPS = { red: "#ff5a4f", yellow: "#ffe24a", green: "#4be37a" };
let chosen = null;

function element(name, text, ...children) {
  const made = document.createElement(name);
  made.append(text, ...children);
  return made;
}

function valueOf(object) {
  return object.values[attributes.value]?.[0];
}

function isWanted(object) {
  return (!categories.value || object.category === categories.value) && (!attributes.value || valueOf(object) !== undefined);
}

function describe(frame, object) {
  const rows = Object.entries(object?.values ?? {}).map(([name, [value, confidence]]) =>
    element("tr", "", element("td", name), element("td", value), element("td", confidence.toFixed(2))));
  const title = object ? `${object.track ? "#" + object.track : "untracked"} ${object.category}` : "Point at a box";
  details.replaceChildren(element("b", title), element("table", "", ...rows));
  zoom.hidden = !(object && frame.jpeg);
  if (zoom.hidden) return;
  const [x0, y0, x1, y1] = object.box;
  const scale = zoom.clientWidth / (1.4 * Math.max(x1 - x0, y1 - y0, 1));
  const middle = zoom.clientWidth / 2;
  zoom.style.backgroundImage = `url(${picture.src})`;
  zoom.style.backgroundSize = frame.size.map((side) => `${side * scale}px`).join(" ");
  zoom.style.backgroundPosition = `${middle - (scale * (x0 + x1)) / 2}px ${middle - (scale * (y0 + y1)) / 2}px`;
}

function area({ box: [x0, y0, x1, y1] }) {
  return (x1 - x0) * (y1 - y0);
}

function boxOf(frame, object) {
  const [x0, y0, x1, y1] = object.box, [width, height] = frame.size, value = valueOf(object);
  const box = element("button", "", ...(value && value !== "unknown" ? [element("span", value)] : []));
  const percent = (share) => `${100 * share}%`;
  Object.assign(box.style, { left: percent(x0 / width), top: percent(y0 / height), width: percent((x1 - x0) / width), height: percent((y1 - y0) / height) });
  if (Object.hasOwn(LAMPS, value)) box.style.setProperty("--ink", LAMPS[value]);
  box.classList.toggle("unsure", value === "unknown" || !object.track);
  box.classList.toggle("chosen", chosen?.(object) ?? false);
  box.ariaLabel = `${object.category} ${object.track}`;
  box.onmouseenter = box.onfocus = () => describe(frame, object);
  box.onclick = () => choose(slider.value, object.track ? (other) => other.track === object.track : (other) => other === object);
  return box;
}

function draw() {
  const frame = frames[slider.value], objects = frame.objects.filter(isWanted);
  caption.textContent = `frame ${frame.number}, ${frame.seconds.toFixed(2)} s, ${objects.length} of ${frame.objects.length} objects`;
  overlay.parentElement.style.setProperty("--aspect", frame.size[0] / frame.size[1]);
  picture.hidden = !frame.jpeg;
  if (frame.jpeg) picture.src = `data:image/jpeg;base64,${frame.jpeg}`;
  // The small ones last, so that they lie on top.
  overlay.replaceChildren(...objects.sort((one, other) => area(other) - area(one)).map((object) => boxOf(frame, object)));
  describe(frame, chosen && objects.find(chosen));
}

function choose(position, isChosen) {
  [slider.value, chosen] = [position, isChosen];
  draw();
}

function jump({ track, frame, box }) {
  const isChosen = track ? (object) => object.track === Number(track) : (object) => object.box.every((edge, at) => Math.abs(edge - box.split(",")[at]) < 0.1);
  const cost = (each) => Math.abs(each.number - frame) + (each.objects.some(isChosen) ? 0 : 1e9);
  categories.value = attributes.value = "";
  choose(frames.indexOf(frames.reduce((best, each) => (cost(each) < cost(best) ? each : best))), isChosen);
  document.getElementById("viewer").scrollIntoView();
}

const everything = frames.flatMap((frame) => frame.objects);
for (const [menu, names] of [[categories, everything.map((each) => each.category)], [attributes, everything.flatMap((each) => Object.keys(each.values))]]) {
  menu.append(...[...new Set(names)].filter(Boolean).sort().map((name) => new Option(name, name)));
  menu.onchange = draw;
}
slider.oninput = draw;
document.addEventListener("click", ({ target }) => target.closest("[data-frame]") && jump(target.closest("[data-frame]").dataset));
choose(Math.max(frames.findIndex((frame) => frame.objects.length), 0), null);
