"""Make the guide's pictures of the top k components and of an experiment's ranking."""

import numpy as np
from before_after import ROOT, labelled
from PIL import Image

import pcadenoise as pca
from pcadenoise.report.experiment.page import main_chart

if __name__ == "__main__":
    photo = pca.read(ROOT / "images" / "photo.png").samples
    panels = [labelled(pca.decompress(pca.compress(photo, k=k)), f"k = {k}", photo) for k in (2, 6, 20)]
    Image.fromarray(np.hstack(panels)).save(ROOT / "docs" / "top-k.png", optimize=True)

    inputs = [ROOT / "images" / name for name in ("camera.png", "text.png")]
    experiment = pca.run_experiment(inputs, noise="gaussian:25", k=8)
    main_chart(experiment).figure.savefig(ROOT / "docs" / "ranking.png", dpi=110, bbox_inches="tight")
