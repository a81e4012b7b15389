"""Finding ResNet34's ImageNet weights, on the model hub or in a file."""

from pathlib import Path

import huggingface_hub
from safetensors import SafetensorError
from safetensors.torch import load

from pm_ingest.baselines.networks.resnet import ResNet
from pm_ingest.baselines.networks.se_resnet import transfer
from pm_ingest.errors import BadFile, IngestError
from pm_ingest.store.checksums import checksum_of_file

HUB_MODEL, HUB_FILE = "timm/resnet34.a1_in1k", "model.safetensors"
_REMEDY = f"Give --weights the {HUB_FILE} of the Hugging Face model {HUB_MODEL}"


def start_from_imagenet(network: ResNet, file: Path | None, *, rgb: bool) -> dict[str, str]:
    """Load `file`, or else the hub's weights, and return which they were."""
    path = file or _download()
    try:
        transfer(load(path.read_bytes()), network, rgb=rgb)
    except SafetensorError:
        reason = "not a whole safetensors file (.pth files can run code, and are never loaded)"
        raise BadFile(f"{reason}. {_REMEDY}", str(path)) from None
    except ValueError as error:
        raise BadFile(f"not a ResNet34: {error}. {_REMEDY}", str(path)) from None
    return {"source": file.name if file else HUB_MODEL, "checksum": checksum_of_file(path)}


def _download() -> Path:
    try:
        return Path(huggingface_hub.hf_hub_download(HUB_MODEL, HUB_FILE))
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise IngestError(
            f"{HUB_MODEL}: the ImageNet weights could not be fetched ({cause}). {_REMEDY}, or "
            "train without them with --no-pretrained"
        ) from None
