// Shows one frame of one run. Every position arrives ready to draw, as "x,y" in its picture.
const byId = (id) => document.getElementById(id);
const { runs, own, curve } = JSON.parse(byId("frames").textContent);
const [play, step, rate] = ["play", "step", "rate"].map(byId);
let timer = null;

const joined = (points) => `M${points.join("L")}`;
const dotted = (points) => points.map((point) => `M${point}h0.01`).join("");
const trace = (id, path) => byId(id).querySelector("path").setAttribute("d", path);
const atEnd = () => step.value === step.max;

function draw() {
  const run = runs[rate.value];
  const frame = step.valueAsNumber;
  for (const view of ["cost", "path"]) {
    trace(`${view}-trail`, joined(run[view].slice(0, frame + 1)));
    trace(`${view}-head`, dotted([run[view][frame]]));
  }
  trace("line", (curve ? joined : dotted)(run.line[frame].split(" ")));
  byId("step-shown").textContent = run.steps[frame];
  step.setAttribute("aria-valuetext", run.steps[frame]);
}

function chooseRun() {
  const run = runs[rate.value];
  pause();
  step.max = run.steps.length - 1;
  step.value = step.max;
  byId("rate-shown").textContent = run.rate;
  byId("verdict").textContent = run.verdict;
  rate.setAttribute("aria-valuetext", run.rate);
  draw();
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
rate.max = runs.length - 1;
rate.value = own;
chooseRun();
