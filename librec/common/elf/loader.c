#include "common/elf/loader.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"

#define PROGRAM_FILE "/proc/self/exe"
#define COMPARED_MAX (1u << 20)

const Elf64_Phdr *image_segment(const struct image *image, uintptr_t address)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD &&
		    address - image->bias - segment->p_vaddr < segment->p_memsz)
			return segment;
	}
	return NULL;
}

struct text image_bytes(const struct image *image, uintptr_t address)
{
	const Elf64_Phdr *segment = image_segment(image, address);

	if (!segment || !(segment->p_flags & PF_R))
		return (struct text){ 0 };
	return (struct text){ (const char *)address,
			      image->bias + segment->p_vaddr + segment->p_memsz - address };
}

struct search {
	uintptr_t address;
	struct image *image;
};

struct image image_of(const struct dl_phdr_info *info)
{
	return (struct image){ info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, info->dlpi_name,
			       !info->dlpi_name[0] };
}

static int try_image(struct dl_phdr_info *info, size_t size, void *argument)
{
	struct search *search = argument;

	(void)size;
	*search->image = image_of(info);
	return !!image_segment(search->image, search->address);
}

// The loader lists the caller's namespace, and the program comes first in its own.
static int is_program(struct dl_phdr_info *info, size_t size, void *answer)
{
	(void)size;
	*(bool *)answer = !info->dlpi_name[0];
	return 1;
}

bool loader_is_beside_program(void)
{
	bool answer = true;

	dl_iterate_phdr(is_program, &answer);
	return answer;
}

bool loader_may_hold(uintptr_t address)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
	struct dl_find_object found;

	return !_dl_find_object((void *)address, &found);
#else
	return address;
#endif
}

bool loader_find(uintptr_t address, struct image *image)
{
#ifdef DLFO_STRUCT_HAS_EH_DBASE
	// This takes no lock, unlike dl_iterate_phdr(), whose lock a forked child may never get.
	struct dl_find_object found;

	if (_dl_find_object((void *)address, &found))
		return false;

	const struct link_map *map = found.dlfo_link_map;
	const Elf64_Ehdr *head = found.dlfo_map_start;

	*image = (struct image){ .bias = map->l_addr, .name = map->l_name };
	image->is_program = !map->l_name[0];
	if (image->is_program) {
		image->segments = (const Elf64_Phdr *)getauxval(AT_PHDR);
		image->segment_count = getauxval(AT_PHNUM);
	} else if (head->e_ident[EI_MAG0] == ELFMAG0 && head->e_ident[EI_MAG1] == ELFMAG1 &&
		   head->e_phoff == sizeof(*head)) {
		image->segments = (const Elf64_Phdr *)(head + 1);
		image->segment_count = head->e_phnum;
	}
	if (image_segment(image, address))
		return true;
#endif
	return dl_iterate_phdr(try_image, &(struct search){ address, image });
}

static struct text segment_bytes(const struct image *image, const Elf64_Phdr *segment)
{
	return text_slice(image_bytes(image, image->bias + segment->p_vaddr), 0, segment->p_filesz);
}

struct text image_build_id(const struct image *image)
{
	struct text id = { 0 };

	for (size_t i = 0; i < image->segment_count && !id.size; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_NOTE)
			id = elf_notes_build_id(segment_bytes(image, segment), segment);
	}
	return id;
}

void image_path(const struct image *image, char path[PATH_MAX])
{
	static const char deleted[] = " (deleted)";
	const char *name = image->is_program ? (const char *)getauxval(AT_EXECFN) : image->name;
	size_t size = 0;

	// No interpreter is on record if it was the one that was run, or if there is none.
	if (image->is_program && getauxval(AT_BASE)) {
		ssize_t got = readlink(PROGRAM_FILE, path, PATH_MAX - 1);

		size = got > 0 ? (size_t)got : 0;
		path[size] = 0;
		if (size >= sizeof(deleted) && !strcmp(path + size - strlen(deleted), deleted))
			path[size - strlen(deleted)] = 0;
		if (size)
			return;
	}
	if (name && name[0] != '/' && getcwd(path, PATH_MAX - 1)) {
		size = strlen(path);
		path[size++] = '/';
		name += strncmp(name, "./", 2) ? 0 : 2;
	}
	text_copy(path + size, PATH_MAX - size, text_of(name));
}

// The table of .eh_frame_hdr, in the one form that linkers write: offsets of 32 bits.
static struct text unwind_table(const struct image *image, uintptr_t *base)
{
	struct {
		uint8_t version, frames_form, count_form, table_form;
		uint32_t frames, count;
	} head;

	for (size_t i = 0; i < image->segment_count; i++) {
		if (image->segments[i].p_type != PT_GNU_EH_FRAME)
			continue;

		struct text bytes = segment_bytes(image, &image->segments[i]);

		*base = (uintptr_t)bytes.data;
		if (table_get(bytes, 0, &head, sizeof(head)) && head.version == 1 &&
		    head.frames_form == 0x1b && head.count_form == 0x03 && head.table_form == 0x3b)
			return text_slice(bytes, sizeof(head), head.count * 2ull * sizeof(int32_t));
	}
	return (struct text){ 0 };
}

uintptr_t image_function_start(const struct image *image, uintptr_t address)
{
	uintptr_t base = 0;
	struct text table = unwind_table(image, &base);
	struct {
		int32_t start, description;
	} row = { 0 }, found = { 0 };
	struct {
		uint32_t size, common, start, range;
	} description;

	for (size_t low = 0, high = table.size / sizeof(row); low < high;) {
		size_t middle = low + (high - low) / 2;

		table_get(table, middle, &row, sizeof(row));
		if (base + row.start <= address) {
			found = row;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	if (found.description &&
	    table_get(image_bytes(image, base + found.description), 0, &description,
		      sizeof(description)) &&
	    address - (base + found.start) < description.range)
		return base + found.start;
	return 0;
}

static bool is_file_of(const struct elf_file *elf, const struct image *image)
{
	struct text id = image_build_id(image);
	struct text segments = { (const char *)image->segments,
				 image->segment_count * sizeof(Elf64_Phdr) };

	if (id.size)
		return text_equal(id, elf_file_build_id(elf));
	// Constants and unwind tables are the next best thing. Code may hold breakpoints.
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];
		uint64_t size = min_u64(segment->p_filesz, COMPARED_MAX);

		if (segment->p_type == PT_LOAD && segment->p_flags == PF_R &&
		    !text_equal(text_slice(segment_bytes(image, segment), 0, size),
				text_slice(elf->bytes, segment->p_offset, size)))
			return false;
	}
	return text_equal(segments, elf->segments);
}

// Return: the descriptor of the file that @elf maps, or -1.
static int open_file_at(struct elf_file *elf, const struct image *image, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	void *data = MAP_FAILED;
	struct stat status;

	if (fd < 0)
		return -1;
	if (!fstat(fd, &status))
		data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (data != MAP_FAILED) {
		struct text bytes = { data, (size_t)status.st_size };

		if (elf_file_init(elf, bytes) && is_file_of(elf, image))
			return fd;
		elf->bytes = bytes;
		loader_close_file(elf);
	}
	close(fd);
	return -1;
}

static int open_file(struct elf_file *elf, const struct image *image, const char *path)
{
	int fd = image->is_program ? open_file_at(elf, image, PROGRAM_FILE) : -1;

	return fd < 0 ? open_file_at(elf, image, path) : fd;
}

bool loader_open_file(struct elf_file *elf, const struct image *image, const char *path)
{
	AUTO_CLOSE int fd = open_file(elf, image, path);

	return fd >= 0;
}

int loader_open(const struct image *image, const char *path)
{
	struct elf_file elf = { 0 };
	int fd = open_file(&elf, image, path);

	loader_close_file(&elf);
	return fd;
}

void loader_close_file(struct elf_file *elf)
{
	if (elf->bytes.data)
		munmap((void *)elf->bytes.data, elf->bytes.size);
	*elf = (struct elf_file){ 0 };
}
