#include "attach/modules.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/each.h"
#include "common/attach/protocol.h"
#include "common/elf/elf.h"
#include "render/message.h"

#define SEGMENTS_MAX 64
#define DWARF_SP 7

struct modules {
	const struct process *process;
	GArray *list;
	Dwfl *dwfl;
	int own_file;
	Elf *own_elf; // tells libdw which processor this is

	// Of the unwinding that is under way:
	const struct tracee *tracee;
	uint64_t page_address;
	char page[PAGE_SIZE];
};

static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)user, (void)name, (void)base, (void)file, (void)link, (void)crc;
	*found = NULL;
	return -1;
}

static pid_t list_no_thread(Dwfl *dwfl, void *modules, void **thread)
{
	(void)dwfl, (void)modules, (void)thread;
	return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t tid, void *modules, void **thread)
{
	(void)dwfl, (void)tid;
	*thread = modules;
	return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *argument)
{
	struct modules *modules = argument;
	uint64_t offset = address % PAGE_SIZE, page = address - offset;

	(void)dwfl;
	if (!page || offset > PAGE_SIZE - sizeof(*word))
		return process_read(modules->process, address, word, sizeof(*word));
	if (page != modules->page_address &&
	    !process_read(modules->process, page, modules->page, PAGE_SIZE))
		return false;
	modules->page_address = page;
	*word = load_u64(modules->page + offset);
	return true;
}

static bool give_registers(Dwfl_Thread *thread, void *modules)
{
	const struct user_regs_struct *r = &((struct modules *)modules)->tracee->registers;
	const Dwarf_Word words[] = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
				     r->rbp, r->rsp, r->r8,  r->r9,  r->r10, r->r11,
				     r->r12, r->r13, r->r14, r->r15, r->rip };

	return dwfl_thread_state_registers(thread, 0, ARRAY_SIZE(words), words);
}

static void loaded_deinit(void *module)
{
	g_free(((struct loaded *)module)->path);
}

struct modules *modules_create(const struct process *process)
{
	static const Dwfl_Callbacks files = { dwfl_linux_proc_find_elf, find_no_debug_file };
	static const Dwfl_Thread_Callbacks threads = { list_no_thread, get_thread, read_word,
						       give_registers };
	struct modules *modules = g_new0(struct modules, 1);

	modules->process = process;
	modules->list = g_array_new(false, false, sizeof(struct loaded));
	g_array_set_clear_func(modules->list, loaded_deinit);
	modules->dwfl = dwfl_begin(&files);
	modules->own_file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	modules->own_elf = elf_begin(modules->own_file, ELF_C_READ_MMAP, NULL);
	if (!dwfl_attach_state(modules->dwfl, modules->own_elf, process->pid, &threads, modules))
		fail("cannot read the stacks of process %d: %s", process->pid, dwfl_errmsg(-1));
	modules_update(modules);
	return modules;
}

void modules_destroy(struct modules *modules)
{
	dwfl_end(modules->dwfl);
	elf_end(modules->own_elf);
	close(modules->own_file);
	g_array_unref(modules->list);
	g_free(modules);
}

// Return: whether a module begins at @first. A file that is only mapped to be read has no code.
static bool measure(const struct process *process, const GArray *areas, const struct area *first,
		    struct loaded *module)
{
	Elf64_Ehdr head;
	Elf64_Phdr segments[SEGMENTS_MAX];
	uint64_t bias = 0;

	if (!process_read(process, first->start, &head, sizeof(head)) ||
	    memcmp(head.e_ident, ELFMAG, SELFMAG) != 0 || head.e_phnum > SEGMENTS_MAX ||
	    !process_read(process, first->start + head.e_phoff, segments,
			  head.e_phnum * sizeof(*segments)))
		return false;
	*module = (struct loaded){ .start = first->start };
	for (const Elf64_Phdr *segment = segments; segment < segments + head.e_phnum; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!module->end)
			bias = first->start - (segment->p_vaddr - segment->p_offset);
		module->end = bias + segment->p_vaddr + segment->p_memsz;
		if (!module->code && segment->p_flags & PF_X) {
			module->code = bias + segment->p_vaddr;
			module->code_size = segment->p_filesz;
		}
	}

	const struct area *code = areas_find(areas, module->code);

	return code && code->is_code && !strcmp(code->path, first->path);
}

// Only a file with code is read: reading the memory of a device may have effects.
static bool has_code(const GArray *areas, const char *path)
{
	EACH_ELEMENT (const struct area, area, areas)
		if (area->is_code && !strcmp(area->path, path))
			return true;
	return false;
}

// libdw reads the vDSO, and a file that has been deleted, from the process's memory.
static char *name_for_libdw(const struct process *process, const char *path)
{
	return *path == '/' ? g_strdup_printf("/proc/%d/root%s", process->pid, path)
			    : g_strdup_printf("[vdso: %d]", process->pid);
}

void modules_update(struct modules *modules)
{
	const struct process *process = modules->process;
	g_autoptr(GArray) areas = process_areas(process);
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", process->pid);
	g_autofree char *program = g_file_read_link(link, NULL);
	struct loaded module;
	uint64_t covered = 0;
	Dwarf_Addr bias;

	g_array_set_size(modules->list, 0);
	dwfl_report_begin(modules->dwfl);
	EACH_ELEMENT (const struct area, area, areas) {
		if (area->offset || area->start < covered ||
		    (*area->path != '/' && strcmp(area->path, "[vdso]") != 0) ||
		    !has_code(areas, area->path) || !measure(process, areas, area, &module))
			continue;
		g_autofree char *name = name_for_libdw(process, area->path);

		covered = module.end;
		module.path = g_strdup(area->path);
		module.is_program = !g_strcmp0(area->path, program);
		module.handle = dwfl_report_module(modules->dwfl, name, module.start, module.end);
		g_array_append_val(modules->list, module);
	}
	dwfl_report_end(modules->dwfl, NULL, NULL);
	// Now, and not while a thread stands still.
	EACH_ELEMENT (struct loaded, each, modules->list) {
		dwfl_module_eh_cfi(each->handle, &bias);
		each->allocates = loaded_function(each, "malloc");
	}
}

const GArray *modules_list(const struct modules *modules)
{
	return modules->list;
}

bool loaded_is(const struct loaded *module, const char *name)
{
	const char *slash = module ? strrchr(module->path, '/') : NULL;

	return slash && g_str_has_prefix(slash + 1, name);
}

const struct loaded *modules_named(const struct modules *modules, const char *name)
{
	// What dlmopen() has loaded lies below what the program began with.
	for (unsigned i = modules->list->len; i--;)
		if (loaded_is(&g_array_index(modules->list, struct loaded, i), name))
			return &g_array_index(modules->list, struct loaded, i);
	return NULL;
}

const struct loaded *modules_at(const struct modules *modules, uint64_t address)
{
	EACH_ELEMENT (const struct loaded, module, modules->list)
		if (address >= module->start && address < module->end)
			return module;
	return NULL;
}

const struct loaded *modules_program(const struct modules *modules)
{
	EACH_ELEMENT (const struct loaded, module, modules->list)
		if (module->is_program)
			return module;
	return NULL;
}

static int add_frame(Dwfl_Frame *state, void *argument)
{
	GArray *frames = argument;
	struct stack_frame frame;

	if (!dwfl_frame_pc(state, &frame.pc, &frame.is_exact) ||
	    dwfl_frame_reg(state, DWARF_SP, &frame.sp))
		return DWARF_CB_ABORT;
	g_array_append_val(frames, frame);
	return frames->len < ATTACH_FRAMES_MAX ? DWARF_CB_OK : DWARF_CB_ABORT;
}

GArray *modules_unwind(struct modules *modules, const struct tracee *tracee)
{
	GArray *frames = g_array_new(false, false, sizeof(struct stack_frame));

	modules->tracee = tracee;
	modules->page_address = 0;
	dwfl_getthread_frames(modules->dwfl, tracee->tid, add_frame, frames);
	return frames;
}

uint64_t loaded_function(const struct loaded *module, const char *name)
{
	int count = module ? dwfl_module_getsymtab(module->handle) : 0;
	size_t size = strlen(name);

	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		const char *found = dwfl_module_getsym_info(module->handle, i, &symbol, &address,
							    NULL, NULL, NULL);

		if (found && symbol.st_shndx != SHN_UNDEF &&
		    GELF_ST_TYPE(symbol.st_info) == STT_FUNC && !strncmp(found, name, size) &&
		    (!found[size] || found[size] == '@'))
			return address;
	}
	return 0;
}

const char *loaded_name_at(const struct loaded *module, uint64_t address)
{
	const char *name = dwfl_module_addrname(module->handle, address);

	return name ? name : "";
}

bool loaded_mentions(const struct loaded *module, const char *section, const char *text)
{
	Dwarf_Addr bias;
	Elf *elf = dwfl_module_getelf(module->handle, &bias);
	struct text bytes = { 0 };
	struct elf_file file;

	bytes.data = elf ? elf_rawfile(elf, &bytes.size) : NULL;
	if (!bytes.data || !elf_file_init(&file, bytes))
		return false;
	bytes = elf_file_section(&file, section, NULL);
	return bytes.size && memmem(bytes.data, bytes.size, text, strlen(text));
}
