// Shows one frame of one run. Every stroke arrives ready to draw, as a path in its picture.
const byId = (id) => document.getElementById(id);
const { methods } = JSON.parse(byId("frames").textContent);
const [play, method, step, rate] = ["play", "method", "step", "rate"].map(byId);
let timer = null;

const chosenRun = () => methods[method.selectedIndex].runs[rate.value];
const atEnd = () => step.value === step.max;

function say(id, text) {
  // A screen reader would read the same text again.
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function draw() {
  const run = chosenRun();
  const frame = step.valueAsNumber;
  for (const [name, { lasting, frames }] of Object.entries(run.strokes)) {
    const path = frames.slice(lasting ? 0 : frame, frame + 1).join("");
    byId(name).querySelector("path").setAttribute("d", path);
  }
  say("step-shown", run.steps[frame]);
  say("away", run.notes[frame]);
  step.setAttribute("aria-valuetext", run.steps[frame]);
}

function chooseRun() {
  const run = chosenRun();
  pause();
  step.max = run.steps.length - 1;
  step.value = step.max;
  say("rate-shown", run.rate);
  say("verdict", run.verdict);
  rate.setAttribute("aria-valuetext", run.rate);
  draw();
}

function chooseMethod() {
  const { runs, own } = methods[method.selectedIndex];
  rate.max = runs.length - 1;
  rate.value = own;
  chooseRun();
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

function start() {
  if (atEnd()) step.value = 0;
  draw();
  play.textContent = "Pause";
  timer = setInterval(() => {
    step.stepUp();
    draw();
    if (atEnd()) pause();
  }, Math.min(500, 6000 / step.max));
}

play.addEventListener("click", () => (timer === null ? start() : pause()));
step.addEventListener("input", () => { pause(); draw(); });
rate.addEventListener("input", chooseRun);
method.addEventListener("input", chooseMethod);
chooseMethod();
