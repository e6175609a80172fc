"""The settings of a sign corpus."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from unwritten_assets.common.settings import (
    CorpusSettings,
    Count,
    Lowered,
    Name,
    ProjectPath,
    Section,
    distinct_names,
    resolve,
)
from unwritten_corpus.records import VIDEO_FPS
from unwritten_models.sign.features.preprocessing import Framing, Preprocessing
from unwritten_models.sign.settings import (
    FinetuningSettings,
    ModelSettings,
    SearchSettings,
    TrainingSettings,
)

FINETUNED = "finetuned_i3d"


def _weights(value: str, info: ValidationInfo) -> Path | str:
    if value.lower() in ("kinetics", "untrained"):
        return value.lower()
    return value if value.endswith(f"/{FINETUNED}") else resolve(Path(value), info)


def _backbone(value: str, info: ValidationInfo) -> Path | str:
    """A hub name is `owner/model`, unless a folder has that name."""
    if value.lower() in ("i3d", "alexnet"):
        return value.lower()
    path = resolve(Path(value), info)
    is_hub_name = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", value) and path.suffix not in (".pt", ".pth")
    return value if is_hub_name and not path.exists() else path


def _ray(value: Any) -> Any:
    """A cluster's address. `true` is one that is started here."""
    return ("local" if value else None) if isinstance(value, bool) else value


def _refuse_idle(section: Section, applies: object, cause: str, idle: set[str]) -> None:
    """A key that would be ignored is a mistake about what the run does."""
    if applies and (keys := sorted(idle & section.model_fields_set)):
        raise ValueError(f"{keys[0]} has no effect when {cause}")


class FeatureSettings(Section):
    """`weights` and the backbones hold a keyword or a name as text, and a file as a Path."""

    weights: Annotated[str, AfterValidator(_weights)] = "kinetics"
    channel_order: Annotated[Literal["rgb", "bgr"] | None, Lowered] = None
    kind: Annotated[Literal["sign-tuned", "kinetics", "simulated"] | None, Lowered] = None
    backbone: Annotated[str, AfterValidator(_backbone)] = "i3d"
    frame_backbone: Annotated[str, AfterValidator(_backbone)] | None = None
    path: ProjectPath | None = None
    frame_size: Annotated[int, Field(ge=32, le=1024)] = 224
    widths: tuple[Annotated[int, Field(gt=0, le=128)], ...] = (8, 12, 16)
    stride: Count = 2
    precision: Annotated[Literal["float32", "float16"], Lowered] = "float32"
    ray: Annotated[str | None, BeforeValidator(_ray), Field(min_length=1)] = None

    @field_validator("widths")
    @classmethod
    def _rising(cls, widths: tuple[int, ...]) -> tuple[int, ...]:
        if not widths:
            raise ValueError("give at least one width")
        return tuple(sorted(set(widths)))

    @model_validator(mode="after")
    def _no_idle_keys(self) -> Self:
        i3d_keys = {"weights", "channel_order"}
        video_keys = {*i3d_keys, "backbone", "frame_backbone", "frame_size", "precision", "ray"}
        for applies, cause, idle in (
            (self.path, "path gives precomputed features", video_keys),
            (self.backbone != "i3d", "the backbone is not I3D", {*i3d_keys, "frame_backbone"}),
            (self.finetuned, "the weights are fine-tuned here", {"channel_order"}),
        ):
            _refuse_idle(self, applies, cause, idle)
        if self.frame_backbone == "i3d":
            raise ValueError("frame_backbone sees one frame at a time, which I3D does not")
        return self

    @property
    def finetuned(self) -> str | None:
        """The asset that the weights come from, if they do."""
        return self.weights if isinstance(self.weights, str) and "/" in self.weights else None


class VocabularySettings(Section):
    size: Count = 25_000
    model: ProjectPath | None = None
    vectors: ProjectPath | None = None

    @model_validator(mode="after")
    def _vectors_need_model(self) -> Self:
        if self.vectors and not self.model:
            raise ValueError("vectors need the SentencePiece model that they belong to")
        _refuse_idle(self, self.model, "a model is given", {"size"})
        return self


class HoldOut(Section):
    dev_signers: tuple[str, ...] = ()
    test_signers: tuple[str, ...] = ()
    seed: Annotated[NonNegativeInt, Field(lt=2**31)] = 0

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if both := set(self.dev_signers) & set(self.test_signers):
            raise ValueError(f"{min(both)} cannot be held out for both dev and test")
        return self


class Experiment(Section):
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    search: SearchSettings = SearchSettings()


class SignSettings(CorpusSettings, Experiment):
    frame_rate: Annotated[float, Field(ge=1, le=1000)] = VIDEO_FPS
    crop: tuple[NonNegativeInt, NonNegativeInt, Count, Count] | None = None
    splits: HoldOut = HoldOut()
    features: FeatureSettings = FeatureSettings()
    vocabulary: VocabularySettings = VocabularySettings()
    experiments: Annotated[dict[Name, Experiment], AfterValidator(distinct_names)] = Field(
        default={}
    )
    finetune: FinetuningSettings | None = None

    @model_validator(mode="before")
    @classmethod
    def _inherit(cls, given: dict[str, Any]) -> dict[str, Any]:
        """An experiment's tables are the corpus's, with the keys that it gives changed."""

        def merged(experiment: Any) -> Any:
            if not isinstance(experiment, dict):
                return experiment
            tables = {
                k: given[k] for k in Experiment.model_fields if isinstance(given.get(k), dict)
            }
            return tables | {
                key: tables.get(key, {}) | table if isinstance(table, dict) else table
                for key, table in experiment.items()
            }

        if isinstance(experiments := given.get("experiments"), dict):
            return given | {"experiments": {name: merged(e) for name, e in experiments.items()}}
        return given

    @model_validator(mode="after")
    def _models_fit_features(self) -> Self:
        extracted = self.features.widths
        for name, experiment in self.systems.items():
            place, model = f"experiments.{name}.model" if name else "model", experiment.model
            if len(set(model.widths) & set(extracted)) < len(model.widths):
                raise ValueError(f"{place}.widths must be among features.widths {list(extracted)}")
            if model.encoder == "single" and len(model.widths or extracted) > 1:
                raise ValueError(
                    f'{place}: "single" reads one width. Set widths = [{extracted[-1]}]'
                )
        if taken := {"constant", self.system_name("")} & {*self.experiments}:
            raise ValueError(f'the score table has a "{min(taken)}". Name the experiment otherwise')
        if self.finetune and (self.features.path or self.features.backbone != "i3d"):
            raise ValueError("finetune needs video and the I3D backbone")
        translating = {*Experiment.model_fields, "experiments", "vocabulary"}
        _refuse_idle(self, self.finetune, "the corpus is for fine-tuning", translating)
        _refuse_idle(self, self.features.path, "features are precomputed", {"crop", "frame_rate"})
        return self

    @property
    def systems(self) -> dict[str, Experiment]:
        """The corpus's own model, under the empty name, and its experiments."""
        return {"": self, **self.experiments}

    def system_name(self, experiment: str) -> str:
        model = self.model
        return experiment or (model.encoder if model.is_recurrent else f"tspnet-{model.encoder}")

    @property
    def preprocessing(self) -> Preprocessing:
        features, framing = self.features, Framing(float(self.frame_rate), self.crop)
        return Preprocessing(
            framing, features.frame_size, features.widths, features.stride, features.precision
        )
