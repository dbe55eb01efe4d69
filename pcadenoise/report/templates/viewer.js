// Zooms and pans all the frames of a viewer together, flips through its results, and wipes one over another.
for (const viewer of document.querySelectorAll(".viewer")) {
  const all = selector => [...viewer.querySelectorAll(selector)];
  const windows = all(".window");
  let centre = [0.5, 0.5]; // of the view, as shares of the whole
  let leader = null; // the window that the reader is scrolling

  function align() {
    for (const view of windows.filter(view => view !== leader)) {
      view.scrollLeft = centre[0] * view.scrollWidth - view.clientWidth / 2;
      view.scrollTop = centre[1] * view.scrollHeight - view.clientHeight / 2;
    }
  }

  function whenChosen(buttons, choose) {
    for (const button of buttons) {
      button.addEventListener("click", () => {
        for (const other of buttons) other.setAttribute("aria-pressed", other === button);
        choose(button.dataset);
        leader = null;
        align();
      });
    }
  }

  for (const view of windows) {
    for (const event of ["pointerdown", "wheel", "keydown"]) {
      view.addEventListener(event, () => { leader = view; }, { passive: true });
    }
    view.addEventListener("pointermove", event => {
      if (event.buttons && event.pointerType === "mouse") leader?.scrollBy(-event.movementX, -event.movementY);
    });
    view.addEventListener("scroll", () => {
      if (view !== leader) return;
      centre = [
        (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth,
        (view.scrollTop + view.clientHeight / 2) / view.scrollHeight,
      ];
      align();
    });
  }

  new ResizeObserver(() => {
    leader = null;
    align();
  }).observe(viewer);

  whenChosen(all("[data-zoom]"), ({ zoom }) => {
    viewer.style.setProperty("--zoom", zoom);
    viewer.classList.toggle("zoomed", zoom > 1);
    viewer.classList.toggle("close", zoom >= 4);
  });

  const results = all("[data-show]");
  whenChosen(results, ({ show }) => {
    viewer.classList.toggle("all", show === "all");
    for (const result of all("[data-result]")) result.classList.toggle("current", result.dataset.result === show);
  });
  results.forEach((button, index) => button.addEventListener("keydown", event => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = results.at((index + step) % results.length);
    next.focus();
    next.click();
    event.preventDefault();
  }));

  for (const wipe of all("input.wipe")) {
    wipe.addEventListener("input", () => viewer.style.setProperty("--wipe", `${wipe.value}%`));
    const wiped = viewer.querySelector(".wiped");
    for (const type of ["pointerdown", "pointermove"]) {
      wiped.addEventListener(type, event => {
        if (!event.buttons || viewer.classList.contains("zoomed")) return; // dragging a zoomed view pans it
        const { left, width } = wiped.getBoundingClientRect();
        wipe.value = 100 * (event.clientX - left) / width;
        wipe.dispatchEvent(new Event("input"));
      });
    }
  }
}
