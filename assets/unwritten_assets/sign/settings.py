"""The settings of a sign corpus."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from unwritten_assets.common.settings import (
    CorpusSettings,
    Count,
    Lowered,
    Name,
    ProjectPath,
    RayAddress,
    Section,
    distinct_names,
    hub_name_or_path,
    outside_code,
    resolve,
)
from unwritten_corpus.corpora.base import Signing, Source
from unwritten_corpus.outside import OutsideCode, names_code
from unwritten_corpus.records import VIDEO_FPS
from unwritten_models.sign.features.preprocessing import Framing, Preprocessing
from unwritten_models.sign.i3d.windows import WindowRule
from unwritten_models.sign.presets import with_preset
from unwritten_models.sign.settings import (
    Architecture,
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
    if value.lower() in ("i3d", "alexnet"):
        return value.lower()
    return hub_name_or_path(value, info)


def _refuse_idle(
    section: Section, applies: object, cause: str, idle: set[str], within: str = ""
) -> None:
    """A key that would be ignored is a mistake about what the run does."""
    if applies and (keys := sorted(idle & section.model_fields_set)):
        raise ValueError(f"{within}{keys[0]} has no effect when {cause}")


class FeatureSettings(Section):
    """`weights` and the backbones hold a keyword or a name as text, and a file as a Path."""

    weights: Annotated[str, AfterValidator(_weights)] = "kinetics"
    """[I3D's weights](sign-features.md#i3d-weights): `"kinetics"`, a file,
    `"CORPUS/finetuned_i3d"` or `"untrained"`. With precomputed features, [those that made
    them](sign-inputs.md#new-video-for-a-model-of-precomputed-features)."""
    channel_order: Annotated[Literal["rgb", "bgr"] | None, Lowered] = None
    """The order of colours that the weights were trained on. Needed for weights other than
    Kinetics."""
    kind: Annotated[Literal["sign-tuned", "kinetics", "simulated"] | None, Lowered] = None
    """What your weights or precomputed features are. It picks the published figure, and labels
    simulated results."""
    backbone: Annotated[str, AfterValidator(_backbone)] = "i3d"
    """The network that makes the features: I3D, or a
    [frame backbone](sign-features.md#frame-backbones)."""
    frame_backbone: Annotated[str, AfterValidator(_backbone)] | None = None
    """The frame backbone that the RNN baselines read beside I3D. With none, it is AlexNet."""
    path: ProjectPath | None = None
    """A folder of [precomputed features](sign-inputs.md#precomputed-features). No video is then
    read."""
    frame_size: Annotated[int, Field(ge=32, le=1024)] = 224
    """The side, from 32 to 1,024 pixels, of the square to which each picture is stretched. Unless
    you set it, a hub model resizes and crops in its own way."""
    widths: tuple[Annotated[int, Field(gt=0, le=128)], ...] = (8, 12, 16)
    """The frames in a window, at most 128. Each width gives a sequence of features."""
    stride: Count = 2
    """The frames from the start of one window to the start of the next."""
    window_rule: Annotated[WindowRule, Lowered] = "tspnet"
    """[Which frames a window gives I3D](sign-features.md#windows): as the TSPNet authors have it,
    or as 0.1.0 did."""
    precision: Annotated[Literal["float32", "float16"], Lowered] = "float32"
    """The arithmetic of extraction. Half precision is for a GPU."""
    ray: RayAddress = None
    """`true` to [extract on a local Ray](performance.md#ray), or a cluster's address."""

    @field_validator("widths")
    @classmethod
    def _rising(cls, widths: tuple[int, ...]) -> tuple[int, ...]:
        if not widths:
            raise ValueError("give at least one width")
        return tuple(sorted(set(widths)))

    @model_validator(mode="after")
    def _no_idle_keys(self) -> Self:
        i3d_keys = {"weights", "channel_order", "window_rule"}
        for applies, cause, idle in (
            (self.path, "path gives precomputed features", self.keys_idle_for("features")),
            (self.backbone != "i3d", "the backbone is not I3D", {*i3d_keys, "frame_backbone"}),
            (self.finetuned, "the weights are fine-tuned here", {"channel_order"}),
        ):
            _refuse_idle(self, applies, cause, idle)
        if self.frame_backbone == "i3d":
            raise ValueError("frame_backbone sees one frame at a time, which I3D does not")
        return self

    def keys_idle_for(self, signing: Signing) -> set[str]:
        """Weights that are named for precomputed features serve new video, with their keys."""
        extracting = {"backbone", "frame_backbone", "ray"}
        if signing == "features" and self.has_own_weights:
            return extracting
        i3d_keys = {"weights", "channel_order", "window_rule", "frame_size", "precision"}
        return set() if signing == "video" else extracting | i3d_keys

    @property
    def has_own_weights(self) -> bool:
        return "weights" in self.model_fields_set

    @property
    def finetuned(self) -> str | None:
        """The asset that the weights come from, if they do."""
        return self.weights if isinstance(self.weights, str) and "/" in self.weights else None


class VocabularySettings(Section):
    size: Count = 25_000
    """The most pieces that are learned from the training split. Unless you give it, the preset
    `auto` [chooses the pieces](sign.md#presets)."""
    model: ProjectPath | None = None
    """A pretrained SentencePiece model, such as BPEmb's, to use instead."""
    vectors: ProjectPath | None = None
    """That model's `.w2v.bin` or `.w2v.txt` file, which starts the embeddings."""

    @model_validator(mode="after")
    def _vectors_need_model(self) -> Self:
        if self.vectors and not self.model:
            raise ValueError("vectors need the SentencePiece model that they belong to")
        _refuse_idle(self, self.model, "a model is given", {"size"})
        return self


class HoldOut(Section):
    dev_signers: tuple[str, ...] = ()
    """The signers whose clips are dev."""
    test_signers: tuple[str, ...] = ()
    """The signers whose clips are test."""
    seed: Annotated[NonNegativeInt, Field(lt=2**31)] = 0
    """For a corpus with no splits. Another seed draws anew, and the old one brings the old split
    back."""

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if both := set(self.dev_signers) & set(self.test_signers):
            raise ValueError(f"{min(both)} cannot be held out for both dev and test")
        return self


class Experiment(Section):
    model: ModelSettings = ModelSettings()
    """The [translator](sign.md#models). The defaults shown are those of the preset `manual`.
    [`auto`](sign.md#presets) chooses most of them from the data."""
    training: TrainingSettings = TrainingSettings()
    """[How the translator is trained](sign.md#training). These defaults too yield to
    [`model.preset`](sign.md#presets)."""
    search: SearchSettings = SearchSettings()
    """[How a translation is searched for](sign.md#translating-new-video)."""

    _given: tuple[str, ...] = ()

    @property
    def given(self) -> tuple[str, ...]:
        """The keys that the preset must leave as they are, such as `training.epochs`."""
        return () if self.model.preset == "manual" else self._given

    @model_validator(mode="wrap")
    @classmethod
    def _note_given(cls, tables: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        experiment = validate(tables)
        if isinstance(tables, dict):
            experiment._given = tuple(
                f"{name}.{key}"
                for name in ("model", "training")
                if isinstance(tables.get(name), dict)
                for key in sorted(tables[name].keys() - {"preset"})
            )
        return experiment

    @field_validator("model", mode="before")
    @classmethod
    def _with_preset(cls, table: Any) -> Any:
        return with_preset(table) if isinstance(table, dict) else table

    @field_validator("model", mode="wrap")
    @classmethod
    def _outside_encoder(
        cls, table: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """`ModelSettings` lists only our encoders, since the models know nothing of pydantic."""
        if not isinstance(table, dict) or not names_code(table.get("encoder")):
            return validate(table)
        others = {key: value for key, value in table.items() if key != "encoder"}
        return replace(validate(others), encoder=outside_code(table["encoder"], info))


class SignSettings(CorpusSettings, Experiment):
    frame_rate: Annotated[float, Field(ge=1, le=1000)] = VIDEO_FPS
    """The frames a second of a clip that is a folder of pictures, or keypoints in a `.npy`."""
    crop: tuple[NonNegativeInt, NonNegativeInt, Count, Count] | None = None
    """`[left, top, width, height]` in pixels of the upright picture. With none, all of it is
    used. A clip's `crop` column overrules it."""
    splits: HoldOut = HoldOut()
    """[Which clips are held out](sign.md#splits)."""
    features: FeatureSettings = FeatureSettings()
    """[How video becomes features](sign-features.md)."""
    vocabulary: VocabularySettings = VocabularySettings()
    """The pieces of words in which translations are written."""
    experiments: Annotated[dict[Name, Experiment], AfterValidator(distinct_names)] = Field(
        default={}
    )
    """For each name, [the `model`, `training` and `search` keys that it
    changes](sign.md#experiments)."""
    finetune: FinetuningSettings | None = None
    """With this table, the corpus [fine-tunes I3D](sign-features.md#fine-tuning-i3d) instead of
    translating."""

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
        if taken := {"constant", "nearest", self.system_name("")} & {*self.experiments}:
            raise ValueError(f'the score table has a "{min(taken)}". Name the experiment otherwise')
        if self.finetune and (self.features.path or self.features.backbone != "i3d"):
            raise ValueError("finetune needs video and the I3D backbone")
        translating = {*Experiment.model_fields, "experiments", "vocabulary"}
        _refuse_idle(self, self.finetune, "the corpus is for fine-tuning", translating)
        if self.features.path:
            self.require_fit("features")
        return self

    def require_fit(self, signing: Signing) -> None:
        """A ValueError if a key is for video, and the corpus is learned from something else."""
        if signing == "video":
            return
        cause = "features are precomputed" if signing == "features" else "clips are keypoints"
        if self.finetune:
            raise ValueError(f"finetune needs video, but {cause}")
        _refuse_idle(self.features, True, cause, self.features.keys_idle_for(signing), "features.")
        if signing == "keypoints":
            _refuse_idle(self, True, cause, {"crop"})
        else:
            _refuse_idle(self, not self.features.has_own_weights, cause, {"crop", "frame_rate"})

    @property
    def source(self) -> Source:
        return replace(super().source, has_feature_folder=bool(self.features.path))

    @property
    def systems(self) -> dict[str, Experiment]:
        """The corpus's own model, under the empty name, and its experiments."""
        return {"": self, **self.experiments}

    def system_name(self, experiment: str) -> str:
        model = self.model
        if experiment or model.is_recurrent:
            return experiment or model.encoder
        encoder: str = model.encoder
        if isinstance(encoder, OutsideCode):
            return (
                f"tspnet-{encoder.name}"
                if encoder.name not in get_args(Architecture)
                else str(encoder)
            )
        return f"tspnet-{encoder}"

    @property
    def preprocessing(self) -> Preprocessing:
        features, framing = self.features, Framing(float(self.frame_rate), self.crop)
        return Preprocessing(
            framing,
            features.frame_size,
            features.widths,
            features.stride,
            features.precision,
            features.window_rule,
        )
