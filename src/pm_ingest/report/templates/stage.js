// Zoom and pan. The whole picture moves at once; a sharp one of what is in sight follows it.
const MOST_ZOOM = 16;
const SETTLE_MS = 80;
const stage = {
  box: byId("stage"),
  // `picture` has its size in pixels, and `address(part)` of an image of all of it or of a part.
  picture: null,
  zoom: 1,
  left: 0,
  top: 0,

  get fitting() {
    const { box, picture } = this;
    return Math.min(box.clientWidth / picture.cols, box.clientHeight / picture.rows, MOST_ZOOM);
  },

  show(picture, whyNot, keepPlace = false) {
    const isSameSize = picture?.rows === this.picture?.rows && picture?.cols === this.picture?.cols;
    this.picture = picture;
    byId("detail").hidden = true;
    byId("whole").hidden = !picture;
    Object.assign(byId("no-picture"), { hidden: Boolean(picture), textContent: whyNot });
    if (!picture) return;
    const { rows, cols } = picture;
    this.wholeZoom = this.fitting * devicePixelRatio;
    // A browser goes on showing the old picture until the new one is there.
    if (!keepPlace) byId("whole").removeAttribute("src");
    byId("whole").src = picture.address({ top: 0, left: 0, rows, cols, zoom: this.wholeZoom });
    if (keepPlace && isSameSize) this.place();
    else this.zoomTo(this.fitting);
  },

  // The point at x and y of the stage stays where it is.
  zoomTo(zoom, x = this.box.clientWidth / 2, y = this.box.clientHeight / 2) {
    if (!this.picture) return;
    zoom = Math.min(Math.max(zoom, Math.min(this.fitting, 1)), MOST_ZOOM);
    this.left = x - ((x - this.left) * zoom) / this.zoom;
    this.top = y - ((y - this.top) * zoom) / this.zoom;
    this.zoom = zoom;
    this.place();
  },

  place() {
    const { box, picture, zoom } = this;
    const within = (offset, spare) =>
      spare > 0 ? spare / 2 : Math.min(0, Math.max(spare, offset));
    this.left = within(this.left, box.clientWidth - picture.cols * zoom);
    this.top = within(this.top, box.clientHeight - picture.rows * zoom);
    this.lay(byId("whole"), { top: 0, left: 0, rows: picture.rows, cols: picture.cols });
    if (!isServed) return;
    if (this.sharpPart) this.lay(byId("detail"), this.sharpPart);
    byId("zoom").value = `${Math.round(zoom * 100)}%`;
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.sharpen(), SETTLE_MS);
  },

  lay(image, { top, left, rows, cols }) {
    Object.assign(image.style, {
      left: `${this.left + left * this.zoom}px`,
      top: `${this.top + top * this.zoom}px`,
      width: `${cols * this.zoom}px`,
      height: `${rows * this.zoom}px`,
    });
  },

  sharpen() {
    const { box, picture, zoom } = this;
    const image = (this.awaited = new Image());
    if (!picture || !viewer.open || zoom * devicePixelRatio === this.wholeZoom) {
      byId("detail").hidden = true;
      return;
    }
    const top = Math.max(0, Math.floor(-this.top / zoom));
    const left = Math.max(0, Math.floor(-this.left / zoom));
    const rows = Math.min(picture.rows - top, Math.ceil(box.clientHeight / zoom) + 1);
    const cols = Math.min(picture.cols - left, Math.ceil(box.clientWidth / zoom) + 1);
    image.onload = () => {
      if (image !== this.awaited || picture !== this.picture) return;
      this.sharpPart = { top, left, rows, cols };
      this.lay(image, this.sharpPart);
      byId("detail").replaceWith(Object.assign(image, { id: "detail", draggable: false }));
    };
    image.src = picture.address({ top, left, rows, cols, zoom: zoom * devicePixelRatio });
  },

  zoomAt(event, factor) {
    const { left, top } = this.box.getBoundingClientRect();
    this.zoomTo(this.zoom * factor, event.clientX - left, event.clientY - top);
  },

  pan(right, down) {
    if (!this.picture) return;
    this.left += right;
    this.top += down;
    this.place();
  },
};

stage.box.addEventListener("wheel", (event) => {
  event.preventDefault();
  const notches = Math.max(-1, Math.min(1, event.deltaY / (event.deltaMode ? 3 : 100)));
  stage.zoomAt(event, 1.4 ** -notches);
});
stage.box.addEventListener("dblclick", (event) => stage.zoomAt(event, 2));
stage.box.addEventListener("pointerdown", (event) => {
  stage.box.setPointerCapture(event.pointerId);
  stage.held = event;
});
stage.box.addEventListener("pointermove", (event) => {
  if (!stage.box.hasPointerCapture(event.pointerId)) return;
  stage.pan(event.clientX - stage.held.clientX, event.clientY - stage.held.clientY);
  stage.held = event;
});
addEventListener("resize", () => viewer.open && stage.show(stage.picture, byId("no-picture").textContent));
