"""The form that creates a task. All that it offers comes from the types' declarations."""

from gtdesk import clock
from gtdesk.desk import tasks
from gtdesk.errors import Cancelled
from gtdesk.gui.forms import ChoiceField, FormDialog, MomentField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.stores import copies
from gtdesk.i18n import _
from gtdesk.queue import Entity, Queue, TaskType
from gtdesk.queue.entities import entity_named
from gtdesk.queue.listing import TaskRow


async def create_task(live: LiveDesk, queue: Queue, original: TaskRow | None = None) -> int | None:
    """Let the user create a task of `queue`, starting from `original`. Returns the new row's id."""
    types = live.desk.catalogue.creatable(queue)
    entities = {entity for type_ in types for entity in type_.entities if entity is not None}
    form = TaskForm(live, types, await live.call(tasks.object_names, entities), original)
    created = None

    async def save() -> None:
        nonlocal created
        if not await copies.may_run(live, form, [form.type.value]):
            raise Cancelled  # the form stays open
        entity = form.entity.entered
        created = await live.call(
            tasks.add,
            form.type.value.id,
            entity.name if entity else None,
            form.object.value if entity else None,
            due_at=form.start.value,
        )

    await form.submit(save)
    return created


class TaskForm(FormDialog):
    def __init__(
        self,
        live: LiveDesk,
        types: list[TaskType],
        names: dict[Entity, dict[int, str]],
        original: TaskRow | None,
    ) -> None:
        self._names = names
        self._original_entity = entity_named(original.entity) if original else None
        self._original_id = original.entity_id if original else None
        # Among several, none is preselected: a hasty Enter must not start whichever is first.
        blank = [(None, "")] if len(types) > 1 else []
        self.type = ChoiceField[TaskType](
            _("Task"),
            [*blank, *((type_, type_.label) for type_ in types)],
            original.type if original else None,
        )
        self.entity = ChoiceField[Entity](_("Information object"), optional=True)
        self.object = ChoiceField[int](_("Name"))
        self.start = MomentField(_("Earliest start"), clock.now())
        fields = (self.type, self.entity, self.object, self.start)
        super().__init__(live, _("Create task"), fields, action=_("Create"))
        self.type.changed.connect(self._follow_type)
        self.entity.changed.connect(self._follow_entity)
        self._follow_type()

    def _follow_type(self) -> None:
        type_ = self.type.current
        advice = _("Choose a task, or type a part of its name or its number.")
        self.ui.explanation.setText(_(type_.description) if type_ else advice)
        self.ui.explanation.show()
        entities = type_.entities if type_ else ()
        self.entity.set_choices(
            [(entity, _(entity.title) if entity else _("None (all)")) for entity in entities],
            self._original_entity,
        )
        self.form.set_visible(self.entity, any(entities))

    def _follow_entity(self) -> None:
        type_, entity = self.type.current, self.entity.current
        known = self._names[entity] if entity else {}
        names = {id_: name for id_, name in known.items() if type_ and type_.takes_object(id_)}
        # Nothing is preselected: a copy whose object is gone must not turn to another silently.
        self.object.set_choices(
            [(None, ""), *((id_, f"{name} ({id_})") for id_, name in names.items())],
            self._original_id if entity is self._original_entity else None,
        )
        self.form.set_visible(self.object, entity is not None)
