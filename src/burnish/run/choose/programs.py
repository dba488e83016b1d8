"""Which program runs a task's rows, and with what decoding settings."""

from typing import Any

from burnish.core.errors import InputError
from burnish.methods.method import Preset
from burnish.programs.few_shot import FewShotProgram, few_shot_pieces
from burnish.programs.pipeline import pipeline_program
from burnish.programs.program import Program
from burnish.programs.template import TemplateProgram
from burnish.run.models import ModelResolver
from burnish.run.plan import Target, require_price
from burnish.runtime.model import ModelConfig
from burnish.scoring.scorer import Scorer
from burnish.task.chat import USER
from burnish.task.model_spec import ModelSpec
from burnish.task.task import Task


def choose_program(task: Task) -> TemplateProgram:
    """A few-shot template where the prompt names the target after its inputs, and else a plain one."""
    settings = task.settings
    program = TemplateProgram(task.template, definitions=task.definitions)
    if few_shot_pieces(task.template, task.prompts[USER]):
        shots = (task.shot_rows or [])[: settings.shots]
        program = FewShotProgram(
            task.template, definitions=task.definitions, shots=shots, context_tokens=settings.context_tokens
        )
    if fault := program.fault(task.prompts):
        raise InputError(fault)
    return program


def own_program(task: Task, models: ModelResolver) -> Program:
    """These are imported here, since most runs need no server."""
    from burnish.programs.own.command import CommandProgram
    from burnish.programs.own.function import FunctionProgram

    def priced(config: ModelConfig) -> ModelConfig:
        if task.settings.budget_usd:
            require_price(config)
        return config

    def open_model(name: str) -> ModelConfig:
        return priced(models.target(models.open(name), task, {}, sampled=False))

    def open_encoder(name: str, dimensions: int | None) -> ModelConfig:
        """The one that the program's client would have reached."""
        extra = {"dimensions": dimensions} if dimensions else {}
        config = models.encoder(ModelSpec(model=f"openai:{name}", extra=extra))
        assert isinstance(config, ModelConfig)
        return priced(config)

    kind = CommandProgram if task.settings.run else FunctionProgram
    return kind(task, open_model, open_encoder)


def target_decoding(task: Task, preset: Preset, metric: Scorer | None, program: Program) -> dict[str, Any]:
    """What the target uses where neither the user nor its own settings say."""
    decoding = dict(preset.target)
    labels = metric.labels if metric else ()
    if task.file and task.file.header.top_p is not None:
        decoding["top_p"] = task.file.header.top_p
    if task.settings.answer_from == "probability":
        if not labels or task.settings.has_program:
            raise InputError("answer_from: probability needs the metric label or choice, and no program.")
        decoding |= {"max_tokens": 1, "temperature": 0.0, "options": labels}
    answers_are_letters = metric and labels and not metric.named_labels
    if answers_are_letters and isinstance(program, FewShotProgram):
        decoding |= preset.exam_target
    return decoding


def choose_target(config: ModelConfig, program: Program, task: Task) -> Target:
    if task.settings.edit == "schema" and not config.backend.reads_schema:
        raise InputError(
            f"{config.backend.name} never reads a schema's descriptions, so rewriting them would change "
            "nothing. Edit the prompt, or choose a hosted model."
        )
    if config.backend.takes_row and isinstance(program, TemplateProgram):
        return Target(config, pipeline_program(program, task.columns.target))
    return Target(config, program)
