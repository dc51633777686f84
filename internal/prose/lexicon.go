package prose

import (
	"strings"
	"sync"
	"unicode/utf8"
)

// Class is a set of things that a word can signal.
type Class uint32

// The classes of word. A word may be in several.
const (
	Read    Class = 1 << iota // looks and changes nothing
	Check                     // reads in order to compare
	Write                     // changes something
	Repeat                    // does again: retry
	Run                       // does whatever follows: run, call
	Ask                       // is between people: ask, approve
	Vague                     // names no act: investigate, handle
	Undo                      // takes a change back
	Idle                      // neither reads nor writes: wait, connect
	View                      // a noun for what is only looked at: history, выписка
	Says                      // brings in someone else's words: printed, stderr
	Again                     // again, заново
	Not                       // negates
	Aside                     // marks an act as not the one to do now: before, instead
	If                        // opens a condition
	After                     // after, once
	And                       // joins clauses
	Or                        // joins clauses and carries a negation over
	Except                    // leaves out what follows
	From                      // from, с
	To                        // closes a range
	Step                      // step, шаг
	Ordinal                   // first, второй
	All                       // everything, весь
	Whole                     // a name for a whole run: workflow, сценарий
	Part                      // narrows to a part: failed, remaining
	Expect                    // says what should be seen
	Hedge                     // marks a guess
	Fault                     // belongs to the wording of an error
	Generic                   // a noun that names nothing in particular
	Filler                    // can stand before a clause's verb
	Stop                      // carries no subject matter
)

// Verb is any class that can head a clause.
const Verb = Read | Write | Repeat | Run | Ask | Vague

// A vocabulary lists words of one class. English verbs are inflected. A trailing *
// takes any ending, and the longest match wins. A slash joins the forms of one word.
type vocabulary struct {
	class        Class
	verbs, words string
}

func vocabularies() []vocabulary {
	return []vocabulary{
		{Read, `read get/got fetch list load search find/found look query/queries/queried view show inspect examine review
			describe retrieve lookup count scan poll watch monitor see/saw download select grep ping locate identify/identified
			determine observe browse open consult audit reread refresh calculate compute export pull preview simulate`,
			`cat ls head dry прочит*/прочес*/прочл*/прочел*/прочт*/чита*/чтени*/перечит*/счита* получ* найти/найд*/нашел/нашл*/поиск*/поищ*/иска*/ищ*
			посмотр*/просмотр*/смотр* открыть/открой*/открыл* загляну* узна* определ* экспорт* скача* выгруз*/выгруж* подсчит*/посчит*`},
		{Read | View, "", `status list lookup query статус* выборк*`},
		{View, "", `history statement balance список/списка истори* выписк* баланс* страниц*`},
		{Read | Check, `check verify/verified/verifies/verification confirm compare validate ensure recheck test reconcile`,
			`sure провер*/перепровер* свер* сравн* убеди* удостовер*`},
		{Write, `create/creation update delete/deletion remove/removal add insert write/wrote/written send/sent post put patch set
			pay/paid/payment transfer charge refund book cancel/cancellation submit/submission publish push deploy/deployment apply/applied/applies
			merge commit upload save store move rename copy/copied drop truncate purge grant revoke enable disable start stop
			reboot rotate reset restore migrate/migration install uninstall upgrade modify/modified change edit replace
			overwrite/overwrote assign issue place close archive import sync provision scale resize raise increase decrease lower
			tag release register invite schedule reserve withdraw debit credit capture terminate kill destroy renew activate deactivate
			suspend lock unlock attach detach append upsert mark exchange flush wipe enqueue bump promote
			ship wire dispatch initiate subscribe unsubscribe force`,
			`rm mv mkdir ordered payout заказать/заказал* отгруз* созда* обнов* удали*/удаля*/удален* добав* записа*/запиш*/записыв*/перезапис*/перезапиш*
			отправ*/отосл*/посла*/пошли*/высла*/разосл*/рассыл* оплат*/оплач*/заплат*/платеж*/выплат*/выплач* перевест*/перевед*/перевел*/перевод*/перечисл*
			списа*/спиш*/списыв* начисл*/зачисл* верну*/возврат*/возвращ* заброниров*/бронир* отмен* опубликов*/публик* разверн*/разверт* выкат*/накат*
			примени*/примен* слить/слил*/объедин* загруз*/загруж* сохран* перемест*/перемещ* перенес*/перенос* переимен* скопир*/копир*
			очист*/очищ* выда* отозв*/отзов* включ* выключ*/отключ* останов* перезагр* сброс*/сброш* восстанов* мигр* установ* измен*/поменя*/смени*
			отредакт*/редакт* замен* назнач* оформ* закры*/закро* архивир* импорт* синхрониз* увелич*/подня*/подним*/повыс*/повыш* уменьш*/сниз*/сниж*
			зарегистр* провест*/провед*/провел* выстав* встав* продл* заблокир* разблокир* активир* зарезерв* завест*/завед*/завел* внест*/внес*`},
		{Write | Ask, `email notify/notified`, `уведом*`},
		{Write | Undo, `undo/undid roll rollback revert reverse void`, `откат* аннулир* сторнир*`},
		{Write | Run, `trigger`, ""},
		{Write | Again, `resend/resent recreate resubmit reapply/reapplied redeploy republish repost reupload reissue rebook repay recharge reimport`,
			`переотправ* пересозда* перевыстав* перевыпус*`},
		{Repeat | Again, `repeat retry/retries/retried rerun/reran redo/redid replay restart relaunch reexecute reattempt retrigger`,
			`повторить/повтори/повторите/повторя*/повторил*/повторен*/повтор/повтора/повтором перезапус*/перезапущ* переделат*/переделай*`},
		{Run, `run/ran execute/execution perform do/did call invoke launch request make/made complete finish continue resume proceed begin process kick try`,
			`выполн* запус*/запущ* вызва*/вызов* сдела*/делат*/делай* запрос*/запрош* продолж* прогна*/прогон* пройти/пройди* начать/начни*/начина*`},
		{Idle, `wait await connect`, `login ожидание ожидал* ждал*/ждать/подожд*/дожд* подключен*`},
		{Says, "", `said says printed prints reads replied answered message stderr stdout output ответ ответил ответила сообщение вывод`},
		{Ask, `ask contact tell/told approve decline reject decide choose provide give say reply answer prepare draft`,
			`спрос* попрос* уточн* связа*/свяж* сообщ* одобр* отклон* согласов* подтверд* утверд* выбр*/выбер* указа*/укаж* подготов*`},
		{Vague, `investigate handle deal fix resolve figure sort debug troubleshoot address help advise solve analyze analyse dig escalate think`,
			`care follow tbd todo придума* разобра*/разбер*/разбира* решить/реши/решите исправ*/поправ* почин* изуч* выясн* заня*/займ* помо* исследов*/расследов* проанализ*
			подума* глян* додела* налади* устран* эскалир*`},
		{Again | Filler, "", `again anew afresh re снова заново опять повторно повторн*`},
		{Not, "", `not no never don't dont doesn't didn't isn't wasn't hasn't haven't aren't shouldn't mustn't can't cannot won't avoid skip nothing
			none neither не нет нельзя никогда ничего избега* пропуст* запрещ* опасно недопустимо незачем`},
		{Aside, "", `before instead rather without until unless otherwise прежде перед вместо без чтобы пока иначе`},
		{If, "", `if whether если ли`},
		{After, "", `after once when после когда`},
		{And | Stop, "", `and but и а но`},
		{And | Filler, "", `then затем потом далее`},
		{Or | Stop, "", `or nor или либо ни`},
		{Except, "", `except excluding skipping кроме исключ* пропуская`},
		{From | Stop, "", `from starting с со начиная`},
		{To | Stop, "", `through thru по до`},
		{To | Filler, "", `to`},
		{Step, "", `step steps action actions действие действия шаг шага шаге шагу шаги шагов шагом шагами шагах`},
		{Ordinal, "", `first/one/перв* second/two/втор* third/three/трет* fourth/four/четверт* fifth/five/пяты*/пято*`},
		{All, "", `all everything whole entire full complete весь все всю всего всех целиком полностью`},
		{Whole, "", `workflow scenario script pipeline agent job task process flow sequence playbook procedure thing
			сценари* скрипт* пайплайн* агент* задач* задани* процесс* процедур* цепочк*`},
		{Whole | All, "", `scratch beginning top нуля начала`},
		{Part, "", `remaining rest unfinished unsuccessful missing last other остальн* оставш* неуспешн* неудавш* неудачн* упавш* последн*`},
		{Part | Fault, "", `failed failing`},
		{Expect | Filler, "", `should must`},
		{Expect, "", `expect expected expecting shows returns appears matches will afterwards будет будут должен должна должно должны ожида* появит* покаж* станет`},
		{Hedge, "", `probably probable likely maybe perhaps presumably apparently seemingly possibly supposedly seems seem seemed might guess
			вероятно вероятнее вероятная наверняка судя подозрение наверное наверно похоже видимо видимому возможно кажется предположительно думаю полагаю предполагаю подозреваю`},
		{Fault, "", `permission denied access forbidden unauthorized unauthenticated timeout timed out connection refused internal server bad gateway
			service unavailable http https code exit failure fatal exception unknown unexpected occurred deadline exceeded context operation
			too many requests permitted such file directory segmentation fault errno invalid went
			отказано отказ доступ доступе доступа запрещен тайм аут таймаут сбой код внутренняя сервера неизвестная произошла операция завершилась превышено время`},
		{Fault | Generic, "", `error errors wrong something ошибк*`},
		{Generic, "", `problem problems issues situation things stuff matter logs log further manually accordingly appropriate necessary
			needed later somehow someone somebody human происходит about work what what's why happened going anything ok okay fine works properly cause root action asap
			here attention done working else whatever manual intervention required needful details требуется нужна помощь ручное вмешательство детали
			проблем* ситуаци* вопрос* лог логи логах вручную позже позднее нибудь что почему так случилось произошло дело чем причин* порядке меры принять`},
		{Filler, "", `please now just only simply also next finally immediately try attempt you we need needs can go ahead take let let's kindly more forget/забуд*/забыть
			пожалуйста сначала сперва теперь только просто лишь нужно надо необходимо следует можно попроб* попыт* еще раз сразу`},
		{Stop, "", `a an the of in on at for with by into as is are was were be been has have had it its this that these those them they there
			both same time up back off over very самого i my our your their в во на к о об от у за из для при это этот эту эти этим его ее их то же оба был была было были`},
	}
}

// lemma identifies a word of the lexicon across its forms.
type lemma uint16

type entry struct {
	class Class
	lemma lemma
}

// The lexicon is a trie over the English and Russian letters and the apostrophe,
// so a word is looked up as it is scanned, in any letter case and with no copy.
const alphabet = 26 + 32 + 1

type node struct {
	next        [alphabet]uint16
	whole, stem entry
}

type trie []node

var lexicon = sync.OnceValue(func() trie {
	t := make(trie, 1, 8192)
	var id lemma
	for _, v := range vocabularies() {
		for forms := range strings.FieldsSeq(v.verbs) {
			id++
			base, _, _ := strings.Cut(forms, "/")
			root, doubled := strings.TrimSuffix(base, "e"), base+base[len(base)-1:]
			t.add(entry{v.class, id}, base+"s", root+"es", root+"ed", root+"ing", doubled+"ed", doubled+"ing")
			t.add(entry{v.class, id}, strings.Split(forms, "/")...)
		}
		for forms := range strings.FieldsSeq(v.words) {
			id++
			t.add(entry{v.class, id}, strings.Split(forms, "/")...)
		}
	}
	return t
})

// add gives each form the entry. A form that is there already gains the class,
// and keeps its lemma.
func (t *trie) add(e entry, forms ...string) {
	for _, form := range forms {
		letters, isStem := strings.CutSuffix(form, "*")
		at := 0
		for _, r := range letters {
			i := letter(r)
			if (*t)[at].next[i] == 0 {
				(*t)[at].next[i] = uint16(len(*t))
				*t = append(*t, node{})
			}
			at = int((*t)[at].next[i])
		}
		slot := &(*t)[at].whole
		if isStem {
			slot = &(*t)[at].stem
		}
		slot.class |= e.class
		if slot.lemma == 0 {
			slot.lemma = e.lemma
		}
	}
}

func (t trie) lookup(word string) (found entry) {
	at := &t[0]
	for i := 0; i < len(word); {
		r, size := rune(word[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(word[i:])
		}
		i += size
		n := letter(r)
		if n < 0 || at.next[n] == 0 {
			return found
		}
		at = &t[at.next[n]]
		if at.stem.class != 0 {
			found = at.stem
		}
	}
	if at.whole.class != 0 {
		return at.whole
	}
	return found
}

// letter returns the place of r in the alphabet, or -1.
func letter(r rune) int {
	switch {
	case 'a' <= r|0x20 && r|0x20 <= 'z':
		return int(r | 0x20 - 'a')
	case 'А' <= r && r <= 'я':
		return 26 + int(r-'А')%32
	case r == 'ё' || r == 'Ё':
		return 26 + 'е' - 'а'
	case r == '\'' || r == '’':
		return alphabet - 1
	}
	return -1
}
