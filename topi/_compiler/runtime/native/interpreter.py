"""The function that runs every execution plan. Python calls it as a builtin.

A plan is a list of commands on registers. The first ones read the arguments and check the plan's
conditions, and the rest allocate arrays and launch kernels. Only kernels are compiled for a plan.
"""

from ...._runtime.c_api import (
    BASE,
    DATA,
    DTYPE,
    FLAGS,
    HEAD,
    RANK,
    SHAPE,
    STRIDES,
    TUPLE_ITEMS,
    TYPE,
    call_object,
    decref,
    incref,
    new_array,
    new_tuple,
)
from ...._runtime.subset import Word, c_function, half_word_at, narrowed
from ...guards.sizes import LARGEST_INTEGER
from .changes import taken_error
from .launcher import launch
from .records import (
    LAUNCH_AND_FINISH,
    MEASURE,
    SPARE_REGISTERS,
    Command,
    PlanWords,
    Run,
    allocate,
    free,
    new_integer,
    set_item,
)
from .tiles import call_on, check_signals, diagnose, hold_error

as_integer, as_any_integer = (
    c_function("PyLong_AsSsize_t"),
    c_function("PyLong_AsLongLongAndOverflow"),
)
no_memory = c_function("PyErr_NoMemory")
new_list, set_list_item = c_function("PyList_New"), c_function("PyList_SetItem", returns_int=True)

restore_error, new_bool = c_function("PyErr_Restore"), c_function("PyBool_FromLong")

DTYPE_CODE, METADATA = 1, 5  # Words after a dtype's head.

OWNS_DATA, ALIGNED, WRITABLE, WARNS_ON_WRITE = 0x4, 0x100, 0x400, 1 << 31


def read_array(command: Word, array: Word, ndarray: int, registers: Word) -> int:
    """Its address, whether its memory is foreign, its extents and its strides. 0 if it is unfit."""
    if array[TYPE] != ndarray or half_word_at(array + 8 * RANK) != command[5]:
        return 0
    dtype, flags = array[DTYPE] + HEAD, half_word_at(array + 8 * FLAGS)
    if command[4] and (dtype[DTYPE_CODE] != command[4] or dtype[METADATA]):
        return 0
    if flags & command[6] != command[7]:
        return 0
    if array[BASE] and (array[BASE] + HEAD)[TYPE] == ndarray:
        flags = half_word_at(array[BASE] + HEAD + 8 * FLAGS)
    own, rank = registers + 8 * command[3], command[5]
    own[0], own[1] = array[DATA], not flags & OWNS_DATA
    for k in range(rank):
        own[2 + k], own[2 + rank + k] = array[SHAPE][k], array[STRIDES][k]
    return 1


def compute(command: Word, registers: Word) -> None:
    left, right = registers[command[3]], registers[command[4]]
    if command[0] == Command.MULTIPLY_ADD:
        registers[command[2]] = left * right + registers[command[5]]
    else:
        registers[command[2]] = left // right - (left % right < 0)


def check(command: Word, program: Word, arguments: Word, registers: Word) -> Word:
    """Run the commands up to `CHECKED`, and return that one. 0 if a condition fails."""
    while command[0] != Command.CHECKED:
        code, first = command[0], command[2]
        if code <= Command.NUMBER:
            given, own = arguments[1 + first], registers + 8 * command[3]
            if code == Command.NUMBER:
                for k in range(command[4]):
                    own[k] = (given + HEAD)[k]
            elif code == Command.FLOAT32:
                own[0] = narrowed((given + HEAD)[0])
            elif code == Command.OBJECT:
                own[0] = given
            elif code == Command.INTEGER:
                own[1] = 0
                own[0] = as_any_integer(given, own + 8)
                if own[1] or own[0] > LARGEST_INTEGER or own[0] < -LARGEST_INTEGER:
                    return 0  # type: ignore[return-value]
            elif not read_array(command, given + HEAD, program[PlanWords.NDARRAY], registers):
                return 0  # type: ignore[return-value]
        elif code <= Command.DIVIDE:
            compute(command, registers)
        else:
            left, right = registers[first], registers[command[3]]
            holds = left != right if code == Command.UNEQUAL else left <= right
            if code == Command.EQUAL:
                holds = True
                for k in range(command[1] // 2 - 1):
                    holds &= registers[command[2 + 2 * k]] == registers[command[3 + 2 * k]]
            elif code == Command.APART:
                holds = (right <= registers[command[4]]) | (registers[command[5]] <= left)
            if not holds:
                return 0  # type: ignore[return-value]
        command += 8 * command[1]
    return command


def keep(run: Word, command: Word, array: Word) -> None:
    """The object that a command has made, and its address. With none, Python has an error."""
    run[Run.REGISTERS + command[2]] = array
    if array:
        run[Run.REGISTERS + command[3]] = (array + HEAD)[DATA]
    else:
        hold_error(run)
        run[Run.IS_STOPPED] = 1


def make_array(run: Word, command: Word) -> None:
    registers, rank = run + 8 * Run.REGISTERS, command[5]
    sizes = registers + 8 * run[Run.PROGRAM][PlanWords.REGISTERS]  # There is room after them.
    for k in range(command[1] - 7):
        sizes[k] = registers[command[7 + k]]
    incref(command[4])
    strides = sizes + 8 * rank if command[6] else 0
    array = new_array(
        run[Run.PROGRAM][PlanWords.NDARRAY], command[4], rank, sizes, strides, 0, 0, 0
    )
    if array and run[Run.SWAP]:
        array = call_on(run[Run.SWAP], array)
    keep(run, command, array)


def call_python(run: Word, command: Word) -> None:
    registers, arguments = run + 8 * Run.REGISTERS, new_tuple(command[1] - 5)
    for k in range(command[1] - 5 if arguments else 0):
        incref(registers[command[5 + k]])
        set_item(arguments, k, registers[command[5 + k]])
    if arguments:
        keep(run, command, call_object(command[4], arguments))
    else:
        keep(run, command, arguments)
    decref(arguments)


def launch_or_stop(run: Word, command: Word) -> None:
    if not launch(run, command):
        no_memory()
        hold_error(run)
        run[Run.IS_STOPPED] = 1


def execute(run: Word, command: Word) -> int:
    """The tuple of results, or 0 if the run was stopped."""
    registers = run + 8 * Run.REGISTERS
    while not run[Run.IS_STOPPED]:
        command += 8 * command[1]
        code = command[0]
        if code <= Command.DIVIDE:
            compute(command, registers)
        elif code == Command.ALLOCATE:
            make_array(run, command)
        elif code == Command.CALL:
            call_python(run, command)
        elif code == Command.FREE:
            decref(registers[command[2]])
            registers[command[2]] = 0
        elif code == Command.RETURN:
            results = new_tuple(command[1] - 2)
            for k in range(command[1] - 2 if results else 0):
                set_item(results, k, registers[command[2 + k]])
                registers[command[2 + k]] = 0
            if not results:
                hold_error(run)
            return results
        elif not run[Run.SWAP]:
            launch_or_stop(run, command)
    return 0


def launch_all(run: Word) -> None:
    """Those of a queued run."""
    program = run[Run.PROGRAM]
    command = program + 8 * (PlanWords.FIRST + program[PlanWords.REGISTERS])
    while command[0] != Command.RETURN and not run[Run.IS_STOPPED]:
        if command[0] == Command.LAUNCH:
            launch_or_stop(run, command)
        command += 8 * command[1]


def with_error(results: int) -> int:
    """A list of them, and of the exception that is being raised."""
    error, both = taken_error(), new_list(2)
    if both:
        set_list_item(both, 0, results)
        set_list_item(both, 1, error)
    else:
        decref(results)
        decref(error)
    return both


def finish(run: Word, results: int) -> int:
    for k in range(run[Run.PROGRAM][PlanWords.OBJECTS]):
        decref(run[Run.REGISTERS + 1 + k])
        run[Run.REGISTERS + 1 + k] = 0
    if run[Run.IS_DIAGNOSED]:
        diagnose(run, 0, 0)
    if run[Run.IS_FINAL] and not run[Run.ERROR] and check_signals():
        hold_error(run)  # Or else Python would raise it before the results were bound.
    if run[Run.ERROR]:
        restore_error(run[Run.ERROR], run[Run.ERROR_VALUE], run[Run.ERROR_TRACEBACK])
        if results:
            return with_error(results)
        return 0
    if not results:
        return new_bool(0)
    return results


def start(run: Word, plan: Word, arguments: Word) -> int:
    program, registers = (plan[0] + HEAD)[DATA], run + 8 * Run.REGISTERS
    count = program[PlanWords.REGISTERS]
    for k in range(count):
        registers[k] = program[PlanWords.FIRST + k]
    registers[0] = registers
    command = check(program + 8 * (PlanWords.FIRST + count), program, arguments, registers)
    run[Run.WATCHED] = as_integer(arguments[0])
    if not command:
        incref(program[PlanWords.NONE])
        return program[PlanWords.NONE]
    if run[Run.WATCHED] == MEASURE:
        return new_integer(registers[command[2]])
    program[PlanWords.RUNS] += 1
    run[Run.PROGRAM], run[Run.DIAGNOSE] = program, plan[1]
    run[Run.UNPOLLED], run[Run.ERROR] = 0, 0
    run[Run.IS_STOPPED], run[Run.IS_FINAL], run[Run.IS_DIAGNOSED] = 0, 0, 0
    return finish(run, execute(run, command))


def step_queued(run: Word, plan: Word, arguments: Word) -> int:
    step = as_integer(arguments[0])
    if step >= 0:
        return start(run, plan, arguments)
    if step == LAUNCH_AND_FINISH:
        launch_all(run)
    return finish(run, new_tuple(0))


def run_plan(bound: Word, arguments: Word, _: int) -> int:
    """It is `bound` to a tuple of the program's words, the function that diagnoses, and anything.

    The arguments are the watched errors, and then the plan's own. It returns a tuple of results;
    None if a condition fails; False if it gave up unseen; or a list of the results and an error.
    A run that is to be queued has a fourth item in that tuple: an array for its words.
    """
    plan = bound + TUPLE_ITEMS
    if (bound + HEAD)[0] > 3:
        return step_queued((plan[3] + HEAD)[DATA], plan, arguments)
    count = (plan[0] + HEAD)[DATA][PlanWords.REGISTERS]
    run = allocate(8 * (Run.REGISTERS + count + SPARE_REGISTERS))
    if not run:
        return no_memory()
    run[Run.SWAP] = 0
    outcome = start(run, plan, arguments)
    free(run)
    return outcome
